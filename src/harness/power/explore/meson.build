vmq_sources += files(
  'choose.c',
  'cuts.c',
  'explore.c',
  'faults.c',
  'points.c',
  'recoveries.c',
  'spread.c',
  'summary.c',
  'telling.c',
  'weak.c',
)
