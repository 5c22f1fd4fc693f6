library_sources += files(
  'kind.c',
  'local_names.c',
  'merge.c',
  'profile.c',
  'read.c',
  'read_indexed.c',
  'read_raw.c',
  'read_text.c',
  'release.c',
  'view.c',
  'write_indexed.c',
  'write_text.c',
)
