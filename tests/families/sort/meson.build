foreach name : ['answers', 'limits', 'runtime']
  device_tests += {'sort_' + name: [files('sorting.c', 'test_' + name + '.c'), cuda_host]}
endforeach
device_tests += {'radix': files('sorting.c', 'test_radix.c')}
operation_paths += {'sort': files('paths.c')}
host_tests += {'sort_choice': files('test_choice.c')}
