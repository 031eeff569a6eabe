foreach name : ['order_by', 'splats']
  test('example_' + name, executable(name, name + '.c', dependencies: accy_dep), suite: 'examples')
endforeach
