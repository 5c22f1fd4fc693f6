fuzzer = declare_dependency(sources: files('harness.c', 'sections.c'),
  link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=access'], dependencies: pgokit_dependency)

# A recording's form is told by its content, so these differ from perf_script only in their seeds.
foreach name : ['bolt_preaggregated', 'counted_ranges', 'counts_replay']
  executable(name, 'perf_script.c', dependencies: fuzzer)
endforeach

foreach name : [
  'class_file', 'contexts', 'correlation', 'cpuinfo', 'demangle', 'dwarf', 'eh_frame', 'elf', 'gcno',
  'input_list', 'link_map', 'memprof_log', 'perf_data', 'perf_script', 'post_link', 'probes',
  'response_file', 'source_text', 'spe', 'tally', 'zip',
]
  executable(name, name + '.c', dependencies: fuzzer)
endforeach

# One target for each struct profile_kind NAME_kind.
foreach name : [
  'bolt_fdata', 'bolt_yaml', 'call_graph', 'counts', 'gcc_afdo', 'gcda', 'iprof', 'llvm_instr',
  'llvm_sample', 'pprof', 'propeller', 'symbol_order',
]
  executable(name, 'profile.c', c_args: '-DFUZZED_KIND=' + name + '_kind', dependencies: fuzzer)
endforeach

# One for each of MemProf's readers, which differ only in their seeds.
foreach name : ['memprof', 'memprof_raw', 'memprof_yaml']
  executable(name, 'profile.c', c_args: '-DFUZZED_KIND=memprof_kind', dependencies: fuzzer)
endforeach
