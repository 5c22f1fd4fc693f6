library_sources += files(
  'call_graph.c',
)
