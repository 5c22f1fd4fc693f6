library_sources += files(
  'empty.c',
  'functions.c',
  'gcc.c',
  'names.c',
  'output.c',
  'piece.c',
  'release.c',
  'tree.c',
)
