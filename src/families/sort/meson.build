library_sources += files('choose.c')
foreach folder : ['onesweep', 'on_chip', 'multi_key']
  subdir(folder)
endforeach
