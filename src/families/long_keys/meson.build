library_sources += files('kernels.c', 'steps.c')
