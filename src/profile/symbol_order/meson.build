library_sources += files(
  'symbol_order.c',
)
