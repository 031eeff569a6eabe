workload_dep = declare_dependency(
  link_with: static_library(
    'accy_workload',
    files('parallel.c', 'selection.c', 'timing.c', 'trial.c', 'verify.c', 'workload.c'),
    dependencies: [cli_dep, check_dep],
    build_by_default: false,
  ),
  include_directories: include_directories('.'),
  dependencies: [cli_dep, check_dep],
)

accy_sources += files('bench.c', 'tune.c')
accy_commands += ['bench', 'tune']
