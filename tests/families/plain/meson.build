foreach name : ['kernels', 'passes']
  device_tests += {'plain_' + name: [files('test_' + name + '.c'), pipeline_fixture]}
endforeach
