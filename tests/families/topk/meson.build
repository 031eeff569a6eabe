foreach name : ['answers', 'limits']
  device_tests += {'top_k_' + name: files('selecting.c', 'test_' + name + '.c')}
endforeach
operation_paths += {'top_k': files('paths.c')}
