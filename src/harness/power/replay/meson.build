vmq_sources += files(
  'page.c',
  'picture.c',
  'replay-format.c',
  'replay-load.c',
  'replay-save.c',
)
