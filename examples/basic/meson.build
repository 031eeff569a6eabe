test('example_basic', executable('sort', 'sort.c', dependencies: accy_dep), suite: 'examples')
