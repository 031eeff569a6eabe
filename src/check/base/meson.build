check_sources += files('check_base.c')
suite_names += 'base'
