library_sources += files(
  'cuda_device.c',
  'cuda_module.c',
  'device.c',
  'driver.c',
  'oracle_device.c',
)
