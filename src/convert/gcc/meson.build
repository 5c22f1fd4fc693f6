library_sources += files(
  'empty.c',
  'gcc.c',
  'names.c',
  'piece.c',
  'release.c',
)
