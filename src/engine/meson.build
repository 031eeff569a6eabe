library_sources += files(
  'context.c',
  'disjoint.c',
  'plan.c',
  'tuned_plan.c',
  'tuning.c',
  'tuning_file.c',
  'tuning_key.c',
)
