python = import('python').find_installation(pure: false)

foreign_includes = []
foreach name : ['dlpack', 'xla']
  foreign_includes += ['-isystem', run_command(python, 'find-headers', name, check: true).stdout().strip()]
endforeach

# It links its own copy of the library, so that no other libaccy on the loader's path can stand in for it.
python.extension_module(
  '_core',
  files(
    'native/contexts.c',
    'native/direct.c',
    'native/dlpack.c',
    'native/module.c',
    'native/plans.c',
    'native/programs.c',
    'native/xla.c',
  ),
  c_args: foreign_includes,
  dependencies: [python.dependency(), accy_dep],
  limited_api: '3.10',
  subdir: 'accy',
  install: true,
)

install_subdir(
  'accy',
  exclude_directories: '__pycache__',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
)

# For C programs. A wheel cannot hold the links that a version in the name would need.
install_subdir('../include', install_dir: python.get_install_dir() / 'accy', install_tag: 'devel')
shared_library(
  'accy',
  link_whole: internal_library,
  dependencies: system_deps,
  install: true,
  install_dir: python.get_install_dir() / 'accy/lib',
)
