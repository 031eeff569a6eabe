foreach name : ['order_by', 'splats']
  test('example_' + name, executable(name, name + '.c', dependencies: accy_dep), suite: 'examples')
endforeach
depth = executable('depth', 'depth.c', dependencies: [accy_dep, cc.find_library('dl', required: false)])
test('example_depth', depth, suite: ['examples', 'cuda'])
