check_sources += files('on_chip.c')
suite_names += ['on_chip']
