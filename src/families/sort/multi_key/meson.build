library_sources += files('gather.c', 'multi_key.c')
