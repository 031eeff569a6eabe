device_tests += {'strings': files('test_strings.c')}
operation_paths += {'long_keys': files('paths.c')}
