library_sources += files(
  'build_math.c',
  'build_memory.c',
  'build_regions.c',
  'build_values.c',
  'builder.c',
  'evaluate.c',
  'function.c',
  'print.c',
  'schedule.c',
  'simplify.c',
  'types.c',
  'verify.c',
)
