foreach name : ['answers', 'guards', 'replay', 'runtime']
  device_tests += {'sort_' + name: files('host.c', 'sorting.c', 'test_' + name + '.c')}
endforeach
