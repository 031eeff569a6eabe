library_sources += files(
  'context.c',
  'plan.c',
)
