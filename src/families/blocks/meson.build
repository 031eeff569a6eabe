library_sources += files('codec.c', 'collective.c', 'ports.c')
