library_sources += files(
  'context.c',
  'disjoint.c',
  'export.c',
  'fingerprint.c',
  'plan.c',
  'shared_plans.c',
  'tuned_plan.c',
  'tuning.c',
  'tuning_file.c',
  'tuning_key.c',
)
