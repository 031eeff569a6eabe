library_sources += files('bitonic.c', 'codec.c', 'collective.c', 'compound.c', 'merge_path.c', 'ports.c')
