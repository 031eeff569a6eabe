library_sources += files('bitonic.c', 'codec.c', 'collective.c', 'compound.c', 'ports.c')
