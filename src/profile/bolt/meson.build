library_sources += files(
  'fdata_profile.c',
  'fdata_read.c',
  'fdata_sites.c',
  'fdata_write.c',
  'symbol.c',
)
