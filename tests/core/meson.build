device_tests += {'kernel': files('test_kernel.c'), 'api': files('test_api.c')}
