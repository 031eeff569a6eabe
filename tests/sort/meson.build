device_tests += {'radix': files('test_radix.c')}
