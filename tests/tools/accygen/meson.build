python3 = find_program('python3')
awkward = executable('awkward', 'awkward.c', link_with: accygen_writers, dependencies: cli_dep)
test('accygen', python3, args: [files('test_accygen.py'), accygen_exe, awkward], suite: 'host', timeout: 600)
test('json_runtime', python3, args: [files('test_json_runtime.py'), accygen_exe], suite: 'cuda', timeout: 600)

embedded_sources = files('test_embedded.c')
foreach name, options : {
  'digit': ['radix_digit_pairs', '--threads', '64'],
  'tuned': ['sort,fused_up_to=20000', '--values', '4', '--in-place'],
}
  embedded_sources += custom_target(
    output: name + '.h',
    command: [accygen_exe, '--family', options, '--emit', 'c', '--name', name, '-o', '@OUTPUT@'],
  )
endforeach
embedded = executable('test_embedded', embedded_sources, dependencies: [cmocka, cc.find_library('dl', required: false)])
test('embedded', embedded, suite: 'cuda', timeout: 600)
