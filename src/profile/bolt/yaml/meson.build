library_sources += files(
  'function.c',
  'kind.c',
  'merge.c',
  'read.c',
  'write.c',
)
