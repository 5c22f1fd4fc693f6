library_sources += files(
  'bolt.c',
  'deleted_blocks.c',
  'edges.c',
  'fdata.c',
  'preaggregated.c',
  'yaml.c',
)
