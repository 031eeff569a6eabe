foreach name : ['answers', 'floats', 'limits']
  device_tests += {'scan_' + name: files('scanning.c', 'test_' + name + '.c')}
endforeach
device_tests += {'scan_chain': [files('scanning.c', 'test_chain.c'), cuda_host]}
operation_paths += {'scan': files('paths.c')}
