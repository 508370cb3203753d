vmq_sources += files(
  'call-sites.c',
  'crew.c',
  'prepare.c',
  'record.c',
  'recording.c',
  'runner.c',
  'source-lines.c',
  'take.c',
  'tracer.c',
)
