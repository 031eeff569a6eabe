command_rows = []
foreach name : ['devices', 'check'] + accy_commands
  command_rows += 'COMMAND(@0@)'.format(name)
endforeach
configure_file(input: 'commands.inc.in', output: 'commands.inc', configuration: {'COMMANDS': '\n'.join(command_rows)})

accy_exe = executable(
  'accy',
  files('check.c', 'devices.c', 'main.c') + accy_sources,
  dependencies: [cli_dep, check_dep],
  install: true,
)
