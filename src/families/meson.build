library_sources += files('catalogue.c', 'codec.c', 'collective.c', 'ports.c')
foreach folder : ['base', 'sort', 'rows', 'keys', 'topk', 'scan']
  subdir(folder)
endforeach
