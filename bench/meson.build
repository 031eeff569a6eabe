executable('run_once', 'run_once.c', dependencies: workload_dep)
executable('first_result', 'first_result.c', dependencies: accy_dep)
executable('select_odd', 'select_odd.c', dependencies: accy_dep)
executable('host_costs', 'host_costs.c', dependencies: workload_dep)

nvcc = find_program('nvcc', required: false)
if nvcc.found()
  subdir('cub')
  executable(
    'compare',
    'compare.c',
    link_with: rivals_library,
    dependencies: workload_dep,
    build_by_default: false,
  )
endif
