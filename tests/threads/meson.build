device_tests += {'threads': files('test_threads.c')}
