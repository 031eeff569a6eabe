library_sources += files(
  'bitonic.c',
  'block_scan.c',
  'catalogue.c',
  'passes.c',
  'radix.c',
  'specialization.c',
  'structures.c',
)
