library_sources += files(
  'buckets.c',
  'finish.c',
  'histogram.c',
  'move.c',
  'onesweep.c',
  'pass.c',
  'rank.c',
  'tiles.c',
)
