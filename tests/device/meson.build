operations = files('operations.c')
child = files('child.c')

host_memory = executable(
  'test_host_memory',
  ['test_host_memory.c', operations],
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free',
  dependencies: test_dep,
)
drivers = executable(
  'test_drivers',
  ['test_drivers.c', child],
  link_args: '-Wl,--wrap=dlopen,--wrap=dlsym',
  dependencies: test_dep,
)
driver_faults = executable('test_driver_faults', ['test_driver_faults.c', child, operations], dependencies: test_dep)

stub = '/usr/local/cuda/lib64/stubs/libcuda.so'
foreach device : ['oracle', 'cuda']
  env = {'ACCY_TEST_DEVICE': device} + (import('fs').exists(stub) ? {'ACCY_TEST_STUB': stub} : {})
  test('host_memory', host_memory, env: env + {'PTXSIM_PTXAS': '0'}, suite: device, timeout: 600)
  test('drivers', drivers, env: env, suite: device, timeout: 600)
endforeach
test('driver_faults', driver_faults, suite: 'cuda', timeout: 600)
