library_sources += files(
  'reduce.c',
  'store.c',
)
