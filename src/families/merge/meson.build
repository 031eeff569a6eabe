library_sources += files('kernels.c', 'merge.c', 'tile.c')
