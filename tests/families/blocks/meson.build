device_tests += {'blocks': files('test_blocks.c')}
