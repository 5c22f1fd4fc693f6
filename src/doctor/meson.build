library_sources += files(
  'cpuinfo.c',
  'machine.c',
  'method.c',
  'profile.c',
  'recording.c',
  'thinness.c',
)
