library_sources += files('catalogue.c', 'options.c', 'policy.c', 'solve.c')
foreach folder : ['blocks', 'plain', 'sort', 'topk', 'scan', 'merge', 'gather', 'long_keys']
  subdir(folder)
endforeach
