host_tests += {'mutants': files('test_mutants.c')}
device_tests += {
  'bugs': files('test_bugs.c', 'twins.c'),
  'ordering': files('test_ordering.c', 'twins.c'),
}

benchmark('oracle_speed', executable('oracle_speed', 'bench_speed.c', dependencies: check_dep), timeout: 600)
