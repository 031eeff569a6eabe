library_sources += files('filter.c', 'job.c', 'sample.c', 'small.c')
