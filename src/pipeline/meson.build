library_sources += files(
  'arguments.c',
  'describe.c',
  'execute.c',
  'frame.c',
  'host.c',
  'layout.c',
  'link.c',
  'member.c',
  'parse.c',
  'problem.c',
  'registry.c',
  'validate.c',
)
