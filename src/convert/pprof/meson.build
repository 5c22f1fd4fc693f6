library_sources += files(
  'callers.c',
  'chains.c',
  'leaves.c',
  'locations.c',
  'places.c',
  'pprof.c',
  'stacks.c',
)
