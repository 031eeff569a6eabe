library_sources += files('classes.c', 'network.c', 'on_chip.c', 'order.c', 'tiles.c')
