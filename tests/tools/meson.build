host_tests += {'numbers': files('test_numbers.c')}
fuzz_targets += {'npy': files('fuzz_npy.c', 'fuzz.c'), 'text': files('fuzz_text.c', 'fuzz.c')}

# These run the program as a user does. Each takes its path.
foreach name : ['doubts', 'npy', 'outputs', 'tables', 'text', 'usage']
  test('accy_' + name, find_program('test_' + name), args: accy_exe, suite: 'host', timeout: 600)
endforeach
foreach device : ['oracle', 'cuda']
  test(
    'accy_commands',
    find_program('test_commands'),
    args: accy_exe,
    env: {'ACCY_TEST_DEVICE': device},
    suite: device,
    timeout: 600,
  )
endforeach
subdir('accygen')
