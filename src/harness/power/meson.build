vmq_sources += files(
  'choose.c',
  'disk.c',
  'evidence.c',
  'explain.c',
  'explore.c',
  'failure.c',
  'machine.c',
  'power-test.c',
  'weak.c',
)
