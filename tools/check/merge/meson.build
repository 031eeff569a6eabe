check_sources += files('merge.c')
suite_names += ['merge', 'comparator']
