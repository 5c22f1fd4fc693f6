library_sources += files(
  'convert.c',
  'each_recording.c',
  'formats.c',
  'job.c',
  'many.c',
  'needs.c',
  'periods.c',
  'range_usage.c',
  'recordings.c',
)

foreach row : fs.read('converters.def').split('\n')
  if row.startswith('CONVERTER(')
    subdir(row.split('(')[1].strip(')'))
  endif
endforeach
