vmq_sources += files(
  'nbd.c',
  'recorder.c',
  'requests.c',
)
