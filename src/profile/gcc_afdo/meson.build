library_sources += files(
  'afdo.c',
  'kind.c',
  'read.c',
  'write.c',
)
