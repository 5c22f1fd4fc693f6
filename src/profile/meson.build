library_sources += files(
  'call_list.c',
  'call_tree.c',
  'coverage.c',
  'density.c',
  'kinds.c',
  'llvm_names.c',
  'lookahead.c',
  'merging.c',
  'profile.c',
  'reading.c',
  'repetition.c',
  'sites.c',
  'summary.c',
  'tally.c',
  'yaml_parser.c',
)

foreach row : fs.read('kinds.def').split('\n')
  if row.startswith('KIND(')
    subdir(row.split(', ')[1].strip(')'))
  endif
endforeach
