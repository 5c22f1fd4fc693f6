library_sources += files(
  'fdata_order.c',
  'fdata_places.c',
  'fdata_profile.c',
  'fdata_read.c',
  'fdata_sites.c',
  'fdata_tally.c',
  'fdata_write.c',
  'symbol.c',
)
