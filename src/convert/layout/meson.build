library_sources += files(
  'call_chains.c',
  'ext_tsp.c',
  'layout.c',
  'link_order.c',
  'namesakes.c',
  'propeller.c',
)
