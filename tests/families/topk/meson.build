foreach name : ['answers', 'guards', 'replay']
  device_tests += {'top_k_' + name: [files('selecting.c', 'test_' + name + '.c'), cuda_host]}
endforeach
