test(
  'duel',
  find_program('test_duel'),
  args: executable(
    'on_oracle',
    'on_oracle.cpp',
    cpp_args: '-Wno-missing-field-initializers',
    dependencies: accy_dep,
    override_options: ['cpp_std=c++17', 'optimization=0'],
  ),
  suite: 'host',
  timeout: 600,
)
