check_sources += files('key_functions.c', 'multi_key.c', 'on_chip.c')
suite_names += ['on_chip', 'multi_key', 'key_functions']
