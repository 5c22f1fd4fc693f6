library_sources += files(
  'counts_sink.c',
  'live_mappings.c',
  'perf_pipe.c',
  'period_folder.c',
  'periods.c',
  'tally.c',
)
