library_sources += files(
  'locations.c',
)
