check_sources += files('sort.c')
suite_names += ['sort', 'onesweep']
