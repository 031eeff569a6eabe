check_sources += files('key_functions.c', 'on_chip.c', 'onesweep.c', 'properties.c', 'small.c', 'sort.c')
suite_names += ['sort', 'onesweep', 'on_chip', 'small', 'multi_key', 'any_sort', 'same_bytes', 'key_functions']
