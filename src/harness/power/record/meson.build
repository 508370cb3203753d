vmq_sources += files(
  'call-sites.c',
  'record.c',
  'recording.c',
  'source-lines.c',
  'tracer.c',
)
