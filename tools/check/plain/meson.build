check_sources += files('plain.c')
suite_names += 'plain'
