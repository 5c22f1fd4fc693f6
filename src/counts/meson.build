library_sources += files(
  'counts.c',
  'item.c',
  'measure.c',
  'read.c',
  'store.c',
  'write.c',
)
