cuda_host = files('host.c')
foreach folder : ['plain', 'sort', 'topk', 'scan']
  subdir(folder)
endforeach
