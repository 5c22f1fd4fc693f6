library_sources += files(
  'cover.c',
  'go.c',
  'merge.c',
  'profile.c',
  'read.c',
  'sites.c',
  'types.c',
  'wire.c',
  'write.c',
)
