library_sources += files('catalogue.c')
