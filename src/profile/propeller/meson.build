library_sources += files(
  'kind.c',
  'read.c',
  'write.c',
)
