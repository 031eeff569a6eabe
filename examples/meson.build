foreach folder : ['basic', 'kernel', 'sort', 'topk']
  subdir(folder)
endforeach
