check_sources += files('forms.c', 'ops.c', 'random_kernel.c', 'random_run.c', 'reference.c')
suite_names += ['ir_ops', 'ir_kernels']
