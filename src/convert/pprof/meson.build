library_sources += files(
  'callers.c',
  'places.c',
  'pprof.c',
  'stacks.c',
)
