library_sources += files(
  'finish.c',
  'histogram.c',
  'move.c',
  'onesweep.c',
  'pass.c',
  'rank.c',
  'tiles.c',
)
