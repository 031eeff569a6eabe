cub_objects = []
foreach name : ['segmented', 'radix_keys', 'radix_pairs', 'streaming', 'merge', 'top_k', 'rivals']
  cub_objects += custom_target(
    input: name + '.cu',
    output: name + '.o',
    depfile: name + '.d',
    command: [nvcc_command, to_object],
  )
endforeach

custom_target(
  input: 'first_result.cu',
  output: 'first_result',
  depend_files: files('../first_result.h'),
  command: [nvcc_command, '@INPUT@', '-o', '@OUTPUT@'],
)
