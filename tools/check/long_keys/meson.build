check_sources += files('long_keys.c')
suite_names += 'long_keys'
