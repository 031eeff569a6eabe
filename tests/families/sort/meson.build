foreach name : ['answers', 'guards', 'replay', 'runtime']
  device_tests += {'sort_' + name: [files('sorting.c', 'test_' + name + '.c'), cuda_host]}
endforeach
device_tests += {'radix': files('test_radix.c')}
