device_tests += {'api': files('test_api.c'), 'threads': files('test_threads.c')}
subdir('tuning')
device_tests += {'refusals': files('test_refusals.c')}
device_tests += {'pieces': files('test_pieces.c')}
