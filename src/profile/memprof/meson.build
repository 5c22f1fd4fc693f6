library_sources += files(
  'data_accesses.c',
  'fields.c',
  'kind.c',
  'profile.c',
  'read.c',
  'read_indexed.c',
  'read_raw.c',
  'read_yaml.c',
  'stack_array.c',
  'write.c',
)
