library_sources += files(
  'catalogue.c', 'chain.c', 'choose.c', 'compact.c', 'groups.c', 'packed.c', 'runs.c', 'search.c', 'tiles.c',
)
