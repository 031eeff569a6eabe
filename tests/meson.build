cmocka = dependency('cmocka', required: false)
if not cmocka.found()
  message('cmocka is missing, so the tests are not built; `accy check` does not need it')
  subdir_done()
endif

# The simulator is the driver of every test, unless `--setup gpu` leaves them the machine's own.
simulator_folder = get_option('simulator')
if simulator_folder == ''
  add_languages('cpp', native: false)
  subdir('simulator')
  subdir('duel')
  simulator_folder = 'tests/simulator'
endif
run_command('ln', '-sfn', simulator_folder, meson.project_build_root() / 'simulator', check: true)
simulated = environment()
simulated.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'simulator')
add_test_setup('simulator', env: simulated, is_default: true)
add_test_setup('gpu', exclude_suites: ['host', 'oracle', 'simulator'])

test_dep = declare_dependency(
  link_with: static_library('test_support', 'support.c', dependencies: [check_dep, cmocka], build_by_default: false),
  include_directories: include_directories('.'),
  dependencies: [files_dep, cmocka],
)

# Each folder adds its sources to these. Host tests run once, and device tests on the oracle and on CUDA.
# .ci/steps/15-fuzz links each fuzz target with libFuzzer and runs it.
host_tests = {}
device_tests = {}
device_programs = {} # name: [program, arguments]
fuzz_targets = {}
foreach folder : ['ir', 'oracle', 'device', 'pipeline', 'families', 'engine', 'tools']
  subdir(folder)
endforeach

foreach name, sources : host_tests
  test(name, executable('test_' + name, sources, dependencies: test_dep), suite: 'host', timeout: 600)
endforeach

foreach name, sources : device_tests
  device_programs += {name: [executable('test_' + name, sources, dependencies: test_dep), []]}
endforeach
suite_runner = executable('test_suite', 'test_suite.c', dependencies: test_dep)
foreach name : suite_names
  device_programs += {'check_' + name: [suite_runner, [name]]}
endforeach

foreach device : ['oracle', 'cuda']
  foreach name, program : device_programs
    # These spend their time in kernels, and their host code is the same on both devices.
    long = (name.startswith('check_') and not name.startswith('check_ir_')) or name.split('_')[-1] in ['answers', 'guards', 'replay', 'runtime']
    suites = [device] + (long and device == 'oracle' ? ['oracle_kernels'] : [])
    test(name, program[0], args: program[1], env: {'ACCY_TEST_DEVICE': device}, suite: suites, timeout: 600)
  endforeach
endforeach

# Every build compiles them, so that they keep up with the code.
foreach name, sources : fuzz_targets
  target = static_library('fuzz_' + name, sources, dependencies: files_dep)
  if cc.get_id() == 'clang'
    executable(
      'fuzz_' + name,
      link_whole: target,
      link_args: '-fsanitize=fuzzer',
      dependencies: files_dep,
      build_by_default: false,
    )
  endif
endforeach
