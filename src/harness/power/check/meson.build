vmq_sources += files(
  'check.c',
  'checker.c',
  'fault-diagnosis.c',
  'fresh-check.c',
  'inspector.c',
  'minimise.c',
  'open-state.c',
  'workers.c',
)
