device_tests += {'disorder': files('test_disorder.c')}
operation_paths += {'merge': files('paths.c')}
