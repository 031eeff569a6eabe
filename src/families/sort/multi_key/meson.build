library_sources += files('catalogue.c', 'gather.c', 'multi_key.c', 'words.c')
