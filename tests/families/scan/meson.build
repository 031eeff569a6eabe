foreach name : ['answers', 'floats', 'guards']
  device_tests += {'scan_' + name: files('scanning.c', 'test_' + name + '.c')}
endforeach
device_tests += {'scan_replay': [files('scanning.c', 'test_replay.c'), cuda_host]}
