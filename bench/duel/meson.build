objects = {}
foreach name : ['checks', 'inputs', 'job', 'main', 'no_rivals']
  objects += {
    name: custom_target(
      input: name + '.cpp',
      output: name + '.o',
      depfile: name + '.d',
      command: [nvcc_command, '-x', 'cu', '--extended-lambda', '-I' + meson.project_source_root() / 'include', to_object],
    ),
  }
endforeach

# `alone` can check accy, and fill the driver's cache, while CUB still compiles.
foreach name, rivals : {'duel': cub_objects, 'alone': objects['no_rivals']}
  custom_target(
    input: [objects['checks'], objects['inputs'], objects['job'], objects['main'], rivals, libraries[-1]],
    output: name,
    command: [nvcc_command, '@INPUT@', '-ldl', '-lpthread', '-Xlinker=-rpath=' + meson.project_build_root(), '-o', '@OUTPUT@'],
  )
endforeach
