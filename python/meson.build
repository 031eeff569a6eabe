python = import('python').find_installation(pure: false)

python.extension_module(
  '_core',
  files('native/copy.c', 'native/dlpack.c', 'native/module.c'),
  dependencies: [python.dependency(), accy_dep],
  subdir: 'accy',
  install: true,
)

python.install_sources(
  'accy/__init__.py',
  'accy/_call.py',
  'accy/_core.pyi',
  'accy/_dtypes.py',
  'accy/_kinds.py',
  'accy/_native.py',
  'accy/_view.py',
  'accy/py.typed',
  subdir: 'accy',
)
