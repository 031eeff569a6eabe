foreach name : ['neighbours', 'sampling']
  test('example_' + name, executable(name, name + '.c', dependencies: accy_dep), suite: 'examples')
endforeach
