tools_includes = include_directories('.')

# A folder adds commands to `accy` by adding to these: its sources, and the name of each command, which is a
# `const struct cli_command <name>_command`.
accy_sources = []
accy_commands = []
foreach folder : ['check', 'cli', 'measure', 'profile', 'accy', 'accygen']
  subdir(folder)
endforeach

# Each tool writes its own man page, from the tables that also give --help.
if meson.can_run_host_binaries()
  foreach name, tool : {'accy': accy_exe, 'accygen': accygen_exe}
    custom_target(
      output: name + '.1',
      command: [tool, '--man'],
      capture: true,
      install: true,
      install_dir: get_option('mandir') / 'man1',
    )
  endforeach
endif
