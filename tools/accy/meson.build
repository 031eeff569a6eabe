command_rows = []
foreach name : ['sort', 'argsort', 'topk', 'scan', 'reduce', 'unique', 'devices', 'check'] + accy_commands
  command_rows += 'COMMAND(@0@)'.format(name)
endforeach
configure_file(input: 'commands.inc.in', output: 'commands.inc', configuration: {'COMMANDS': '\n'.join(command_rows)})

files_dep = declare_dependency(
  link_with: static_library(
    'accy_files',
    files(
      'files/cells.c',
      'files/encoding.c',
      'files/file.c',
      'files/layout.c',
      'files/ndarray.c',
      'files/npy.c',
      'files/number.c',
      'files/rows.c',
      'files/text.c',
    ),
    dependencies: [cli_dep, check_dep],
  ),
  dependencies: [cli_dep, check_dep],
)

accy_exe = executable(
  'accy',
  files('check.c', 'devices.c', 'inputs.c', 'job.c', 'main.c', 'nulls.c', 'scan.c', 'sort.c', 'table_sort.c', 'topk.c', 'unique.c'),
  accy_sources,
  dependencies: [files_dep, workload_dep],
  install: true,
)
