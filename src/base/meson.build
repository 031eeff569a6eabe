library_sources += files(
  'arena.c',
  'error.c',
  'hash.c',
  'replace.c',
  'sized.c',
  'text.c',
)
