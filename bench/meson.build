executable('run_once', 'run_once.c', dependencies: workload_dep)
