check_sources += files(
  'groups.c', 'huge.c', 'places.c', 'reference_places.c', 'reference_totals.c', 'scan_case.c', 'totals.c',
)
suite_names += ['scan', 'reduce', 'select', 'unique', 'groups', 'search']
