vmq_sources += files(
  'disk.c',
  'journal.c',
  'log-writer.c',
  'model.c',
  'plan.c',
  'write-log.c',
)
