python3 = find_program('python3')
awkward = executable('awkward', 'awkward.c', link_with: accygen_writers, dependencies: cli_dep)
test('accygen', python3, args: [files('test_accygen.py'), accygen_exe, awkward], suite: 'host', timeout: 600)
own = executable('own', 'own.c', dependencies: accy_dep)
test('json_runtime', python3, args: [files('test_json_runtime.py'), accygen_exe, own], suite: 'cuda', timeout: 600)
test(
  'example_rust',
  find_program('test_rust_host'),
  args: [accygen_exe, files('../../../examples/rust/sort.rs'), meson.project_build_root() / 'simulator'],
  suite: ['examples', 'cuda'],
  timeout: 600,
)

headers = {}
foreach name, options : {
  'digit': ['radix_digit_pairs', '--threads', '64'],
  'tuned': ['sort,small_up_to=20000', '--values', '4', '--in-place'],
  'pairs': ['sort', '--type', 'u32', '--values', '4'],
  'bounded': ['sort', '--type', 'u32', '--values', '4', '--max-n', '540000'],
  'top': ['topk', '--type', 'u32', '--layout', 'rows'],
}
  header = custom_target(
    output: name + '.h',
    command: [accygen_exe, '--family', options, '--emit', 'c', '--name', name, '-o', '@OUTPUT@'],
  )
  headers += {name: header}
endforeach
sizing = executable('test_sizing', 'test_sizing.c', headers['pairs'], headers['bounded'], headers['top'], dependencies: test_dep)
test('header_sizing', sizing, suite: 'host', timeout: 600)
embedded_sources = ['test_embedded.c', headers['digit'], headers['tuned']]
embedded = executable('test_embedded', embedded_sources, dependencies: [cmocka, cc.find_library('dl', required: false)])
test('embedded', embedded, suite: 'cuda', timeout: 600)
