foreach name : ['instances', 'kernels', 'passes', 'pipelines']
  device_tests += {'base_' + name: files('test_' + name + '.c', 'fixture.c')}
endforeach
host_tests += {'base_validation': files('test_validation.c', 'fixture.c')}

benchmark('executor', executable('executor_speed', 'bench_executor.c', dependencies: check_dep))
