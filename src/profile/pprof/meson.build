library_sources += files(
  'cover.c',
  'encode.c',
  'go.c',
  'merge.c',
  'profile.c',
  'read.c',
  'read_samples.c',
  'sites.c',
  'types.c',
  'wire.c',
  'write.c',
)
