cli_dep = declare_dependency(
  link_with: static_library(
    'accy_cli',
    files('context.c', 'help.c', 'messages.c', 'options.c', 'output.c', 'suggest.c'),
    include_directories: tools_includes,
    dependencies: internal_dep,
  ),
  include_directories: tools_includes,
  dependencies: internal_dep,
)
