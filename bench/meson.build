executable('run_once', 'run_once.c', dependencies: workload_dep)
executable('first_result', 'first_result.c', dependencies: accy_dep)
executable('select_odd', 'select_odd.c', dependencies: accy_dep)
executable('host_costs', 'host_costs.c', dependencies: workload_dep)

# nvcc takes minutes over these, so they are built only on request: ninja -C build bench/duel/duel.
nvcc_words = get_option('nvcc')
nvcc = find_program(nvcc_words[0], required: false)
if nvcc.found()
  nvcc_command = []
  foreach word : nvcc_words + ['-std=c++17', '-O3']
    nvcc_command += nvcc_command.length() == 0 ? nvcc : word
  endforeach
  to_object = ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']
  subdir('cub')
  subdir('duel')
endif
