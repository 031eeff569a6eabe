library_sources += files(
  'emit.c',
  'targets.c',
)
