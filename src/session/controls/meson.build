vmq_sources += files(
  'fill.c',
  'press.c',
  'set-disks.c',
  'set.c',
)
