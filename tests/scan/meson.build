foreach name : ['answers', 'floats', 'guards']
  device_tests += {'scan_' + name: files('scanning.c', 'test_' + name + '.c')}
endforeach
device_tests += {'scan_replay': files('../rows/host.c', 'scanning.c', 'test_replay.c')}
