# nvcc takes minutes over these, so they are built only on request: ninja -C build bench/compare.
# A native file may name another `nvcc`, and set the property `nvcc_args`.
nvcc_command = [nvcc, '-std=c++17', '-O3', meson.get_external_property('nvcc_args', ['-arch=native'])]

rival_objects = []
foreach name : ['segmented', 'sort_keys', 'top_k', 'sort_pairs', 'scan']
  rival_objects += custom_target(
    input: name + '.cu',
    output: name + '.o',
    depend_files: files('../../tools/measure/workload.h', 'rivals.h'),
    command: [
      nvcc_command,
      '-Xcompiler=-fPIC',
      '-I' + meson.project_source_root() / 'include',
      '-I' + meson.project_source_root() / 'tools/measure',
      ['-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
endforeach

rivals_library = custom_target(
  input: rival_objects,
  output: 'librivals.so',
  command: [nvcc_command, '-shared', '-Xlinker=-soname=librivals.so', '@INPUT@', '-o', '@OUTPUT@'],
)

custom_target(
  input: 'first_result.cu',
  output: 'first_result',
  depend_files: files('../first_result.h'),
  command: [nvcc_command, '@INPUT@', '-o', '@OUTPUT@'],
)
