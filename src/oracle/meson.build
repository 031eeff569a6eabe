library_sources += files(
  'launch.c',
  'memory.c',
  'program.c',
  'warp.c',
)
