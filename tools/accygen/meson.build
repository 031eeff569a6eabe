# Each header that accygen writes starts with these two.
runtime_lines = []
foreach line : (import('fs').read('runtime.h') + '\n' + import('fs').read('sizing.h')).strip().split('\n')
  runtime_lines += '"@0@",'.format(line.replace('\\', '\\\\').replace('"', '\\"'))
endforeach
configure_file(input: 'runtime.inc.in', output: 'runtime.inc', configuration: {'LINES': '\n'.join(runtime_lines)})

accygen_writers = static_library(
  'accygen_writers',
  files('dot.c', 'header.c', 'terms.c'),
  dependencies: cli_dep,
)
accygen_exe = executable(
  'accygen',
  files('list.c', 'main.c', 'problem.c', 'select.c', 'shape.c'),
  link_with: accygen_writers,
  dependencies: cli_dep,
  install: true,
)
