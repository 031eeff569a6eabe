library_sources += files(
  'bin_sort.c',
  'bitonic.c',
  'codec.c',
  'collective.c',
  'compound.c',
  'entry.c',
  'long_key.c',
  'look_back.c',
  'merge_path.c',
  'monoid.c',
  'ports.c',
  'public.c',
)
