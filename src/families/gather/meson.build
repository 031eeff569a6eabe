library_sources += files('gather.c')
