library_sources += files(
  'data.c',
  'icicle.c',
  'report.c',
)

library_sources += custom_target('report page',
  input: ['embed.py', 'page/page.html'],
  output: 'page.c',
  depfile: 'page.c.d',
  command: [find_program('python3'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
)
