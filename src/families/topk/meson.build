library_sources += files(
  'block.c', 'catalogue.c', 'common.c', 'groups.c', 'radix.c', 'results.c', 'score.c', 'shortlist.c', 'warp.c',
)
