library_sources += files('classes.c', 'columns.c', 'long_rows.c', 'network.c', 'on_chip.c', 'order.c', 'tiles.c', 'tiny.c')
