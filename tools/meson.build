tools_includes = include_directories('.')

# A folder adds commands to `accy` by adding to these: its sources, and the name of each command, which is a
# `const struct cli_command <name>_command`.
accy_sources = []
accy_commands = []
foreach folder : ['cli', 'profile', 'measure', 'accy', 'accygen']
  subdir(folder)
endforeach
