library_sources += files(
  'aging.c',
  'cache.c',
  'counts.c',
  'item.c',
  'measure.c',
  'period_name.c',
  'read.c',
  'store.c',
  'write.c',
)
