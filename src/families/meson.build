library_sources += files('catalogue.c')
foreach folder : ['blocks', 'plain', 'sort', 'topk', 'scan']
  subdir(folder)
endforeach
