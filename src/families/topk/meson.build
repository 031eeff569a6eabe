library_sources += files(
  'block.c', 'catalogue.c', 'common.c', 'groups.c', 'radix.c', 'rank.c', 'results.c', 'shortlist.c', 'warp.c',
)
