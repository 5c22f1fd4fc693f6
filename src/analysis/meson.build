library_sources += files(
  'coverage/cover.c',
  'coverage/lcov.c',
  'coverage/records.c',
  'loss.c',
  'memprof/audit.c',
  'memprof/causes.c',
  'memprof/log_lines.c',
  'memprof/logs.c',
  'memprof/names.c',
  'memprof/symbolize.c',
  'merge.c',
  'merge_inputs.c',
  'overlap.c',
  'overview.c',
  'weights.c',
)
subdir('report')
