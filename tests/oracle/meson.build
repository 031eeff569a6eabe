host_tests += {'mutants': files('test_mutants.c'), 'reports': files('test_reports.c', 'twins.c')}
device_tests += {
  'bugs': files('test_bugs.c', 'twins.c'),
  'ordering': files('test_ordering.c', 'twins.c'),
}

benchmark('oracle_speed', executable('oracle_speed', 'bench_speed.c', dependencies: check_dep), timeout: 600)

profile_args = [accy_exe]
if nvtx_args.length() > 0
  profile_args += shared_module('nvtx_listener', 'nvtx_listener.c', c_args: nvtx_args)
endif
foreach device : ['oracle', 'cuda']
  test('profile', find_program('test_profile'), args: profile_args, env: {'ACCY_TEST_DEVICE': device}, suite: device)
endforeach
