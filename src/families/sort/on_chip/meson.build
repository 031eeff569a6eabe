library_sources += files('catalogue.c', 'classes.c', 'network.c', 'on_chip.c', 'order.c', 'tiles.c')
