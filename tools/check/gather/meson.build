check_sources += files('gather.c')
suite_names += 'gather'
