device_tests += {'tuned_plans': files('test_tuned_plans.c')}
fuzz_targets += {'tuning': files('fuzz_tuning.c')}

test(
  'tuning_table',
  executable('test_tuning_table', 'test_table.c', dependencies: test_dep),
  env: {'ACCY_TUNING_V1': meson.current_source_dir() / 'fuzz_tuning/version1.txt'},
  suite: 'host',
)
test(
  'workloads',
  executable('test_workloads', 'test_workloads.c', dependencies: [test_dep, workload_dep]),
  env: {'ACCY_TEST_DEVICE': 'oracle'},
  suite: 'host',
  timeout: 600,
)
test('tuning_commands', find_program('test_commands'), args: accy_exe, suite: 'host', timeout: 600)
