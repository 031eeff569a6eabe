library_sources += files('catalogue.c')
foreach folder : ['onesweep', 'on_chip', 'small', 'multi_key']
  subdir(folder)
endforeach
