library_sources += files('bundle.c', 'expression.c', 'json.c', 'launches.c')
