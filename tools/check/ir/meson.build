check_sources += files('block_ops.c', 'forms.c', 'ops.c', 'random_kernel.c', 'random_run.c', 'reference.c')
suite_names += ['ir_ops', 'ir_kernels']
