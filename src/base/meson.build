library_sources += files(
  'arena.c',
  'clock.c',
  'error.c',
  'hash.c',
  'replace.c',
  'sized.c',
  'text.c',
)
