foreach name : ['answers', 'guards', 'replay']
  device_tests += {'top_k_' + name: files('../rows/host.c', 'selecting.c', 'test_' + name + '.c')}
endforeach
