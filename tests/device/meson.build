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

guest = executable('test_guest', ['test_guest.c', child], link_args: '-Wl,--wrap=dlsym', dependencies: test_dep)

foreach device : ['oracle', 'cuda']
  test('host_memory', host_memory, env: {'ACCY_TEST_DEVICE': device}, suite: device, timeout: 600)
  test('drivers', drivers, env: {'ACCY_TEST_DEVICE': device}, suite: device, timeout: 600)
endforeach
test('driver_faults', driver_faults, suite: 'simulator', timeout: 600)
test('guest', guest, suite: 'simulator', timeout: 600)
