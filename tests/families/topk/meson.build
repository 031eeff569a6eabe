foreach name : ['answers', 'limits']
  device_tests += {'top_k_' + name: files('selecting.c', 'test_' + name + '.c')}
endforeach
host_tests += {'top_k_costs': files('selecting.c', 'test_costs.c')}
operation_paths += {'top_k': files('paths.c'), 'nth': files('nth_paths.c')}
