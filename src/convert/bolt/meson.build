library_sources += files(
  'bolt.c',
  'fdata.c',
  'preaggregated.c',
)
