library_sources += files(
  'context.c',
  'plan.c',
  'tuned_plan.c',
  'tuning.c',
  'tuning_file.c',
  'tuning_key.c',
)
