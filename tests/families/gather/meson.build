operation_paths += {'gather': files('paths.c')}
