library_sources += files(
  'batches.c',
  'context.c',
  'disjoint.c',
  'export.c',
  'fingerprint.c',
  'pieces.c',
  'plan.c',
  'shared_plans.c',
  'tuned_plan.c',
  'tuning.c',
  'tuning_file.c',
  'tuning_key.c',
)
