test('example_kernel', executable('histogram', 'histogram.c', dependencies: accy_dep), suite: ['examples', 'cuda'])
