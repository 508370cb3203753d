vmq_sources += files(
  'boot.c',
  'disk.c',
  'evidence.c',
  'explain.c',
  'failure.c',
  'machine.c',
  'power-test.c',
)
