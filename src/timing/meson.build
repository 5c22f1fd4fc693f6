library_sources += files(
  'child.c',
  'interleave.c',
  'speedup.c',
)
