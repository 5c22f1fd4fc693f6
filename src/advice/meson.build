library_sources += files(
  'chains.c',
  'command_line.c',
  'events.c',
  'explain.c',
  'mistakes.c',
  'sufficiency.c',
)
