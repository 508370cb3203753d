vmq_sources += files(
  'atomic.c',
  'compare.c',
  'diagnose.c',
  'exposure.c',
  'finding.c',
  'listing.c',
  'mishandling.c',
  'portability.c',
  'trace.c',
  'view.c',
  'words.c',
)
