cuda_host = files('host.c')

# Each folder names its paths.c here, and so goes through every harness: see harness.h.
operation_paths = {}
foreach folder : ['blocks', 'plain', 'sort', 'topk', 'scan', 'merge', 'gather', 'long_keys']
  subdir(folder)
endforeach

foreach harness : ['replay', 'guards', 'options']
  harness_library = static_library(harness, [harness + '.c', 'harness.c', cuda_host], dependencies: test_dep)
  foreach name, paths : operation_paths
    program = executable(
      'test_@0@_@1@'.format(name, harness),
      paths,
      link_whole: harness_library,
      link_args: '-Wl,--wrap=arrays_run',
      dependencies: test_dep,
    )
    if harness == 'options'
      test(name + '_options', program, suite: ['oracle', 'oracle_kernels'], timeout: 600)
    else
      device_programs += {name + '_' + harness: [program, []]}
    endif
  endforeach
endforeach
