test('example_kernel', executable('histogram', 'histogram.c', dependencies: accy_dep), suite: ['examples', 'cuda'])
test('example_compact', executable('compact', 'compact.c', dependencies: accy_dep), suite: ['examples', 'cuda'])
