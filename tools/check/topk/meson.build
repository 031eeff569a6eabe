check_sources += files('top_k.c')
suite_names += ['top_k', 'top_k_random', 'nth', 'nth_random']
