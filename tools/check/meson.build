check_sources = files('arrays.c', 'generate.c', 'long_column.c', 'order.c', 'sort_case.c', 'suites.c')

# Each folder adds its sources, and the name of each suite: a function check_<name>.
suite_names = []
foreach folder : ['ir', 'plain', 'sort', 'topk', 'scan', 'merge', 'gather', 'long_keys']
  subdir(folder)
endforeach

suite_rows = []
foreach name : suite_names
  suite_rows += 'SUITE(@0@)'.format(name)
endforeach
configure_file(input: 'suites.inc.in', output: 'suites.inc', configuration: {'SUITES': '\n'.join(suite_rows)})

check_dep = declare_dependency(
  link_with: static_library('accy_check', check_sources, include_directories: tools_includes, dependencies: internal_dep, build_by_default: false),
  include_directories: tools_includes,
  dependencies: internal_dep,
)
