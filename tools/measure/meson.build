workload_dep = declare_dependency(
  link_with: static_library(
    'accy_workload',
    files('job.c', 'parallel.c', 'timing.c', 'verify.c', 'workload.c'),
    dependencies: check_dep,
    build_by_default: false,
  ),
  include_directories: include_directories('.'),
  dependencies: check_dep,
)
