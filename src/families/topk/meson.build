library_sources += files(
  'block.c', 'catalogue.c', 'common.c', 'groups.c', 'radix.c', 'results.c', 'sample.c', 'score.c', 'search.c',
  'shortlist.c', 'split.c', 'warp.c', 'window.c',
)
