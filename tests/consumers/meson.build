project('consumer', 'c')

executable('sort', 'sort.c', dependencies: dependency('accy'))
