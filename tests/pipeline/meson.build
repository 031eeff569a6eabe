pipeline_fixture = files('fixture.c')
device_tests += {'kernel': files('test_kernel.c')}
foreach name : ['instances', 'parameters', 'pipelines']
  device_tests += {name: [files('test_' + name + '.c'), pipeline_fixture]}
endforeach
foreach name : ['bounds', 'export', 'names', 'validation']
  host_tests += {name: [files('test_' + name + '.c'), pipeline_fixture]}
endforeach
