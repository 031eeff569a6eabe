library_sources += files(
  'arena.c',
  'error.c',
  'hash.c',
  'sized.c',
  'text.c',
)
