library_sources += files(
  'cuda_device.c',
  'cuda_marks.c',
  'cuda_module.c',
  'cuda_open.c',
  'device.c',
  'driver.c',
  'oracle_device.c',
  'ranges.c',
)

# The header is in the compiler's own folders, or in the toolkit that nvcc belongs to.
nvtx_args = []
if get_option('nvtx').allowed()
  nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: false)
  toolkit_args = nvcc.found() ? ['-idirafter', import('fs').parent(nvcc.full_path()) / '../include'] : []
  if cc.check_header('nvtx3/nvToolsExt.h', args: toolkit_args, required: get_option('nvtx'))
    nvtx_args = toolkit_args + ['-DACCY_NVTX']
  endif
endif
