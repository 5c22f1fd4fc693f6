library_sources += files(
  'bolt.c',
  'edges.c',
  'fdata.c',
  'preaggregated.c',
  'yaml.c',
)
