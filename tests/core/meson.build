device_tests += {'kernel': files('test_kernel.c')}
