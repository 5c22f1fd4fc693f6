fuzzer = declare_dependency(compile_args: '-fsanitize=fuzzer-no-link',
  link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=access'], dependencies: pgokit_dependency)
harness = static_library('harness', 'harness.c', 'sections.c',
  dependencies: fuzzer, build_by_default: false)
fuzzers = []

# A recording's form is told by its content, so these differ from perf_script only in their seeds.
foreach name : ['bolt_preaggregated', 'counted_ranges', 'counts_replay']
  fuzzers += [[name, 'perf_script.c', []]]
endforeach

foreach name : [
  'class_file', 'contexts', 'correlation', 'cpuinfo', 'demangle', 'dwarf', 'eh_frame', 'elf', 'gcno',
  'input_list', 'link_map', 'memprof_log', 'perf_data', 'perf_script', 'post_link', 'probes',
  'response_file', 'source_text', 'spe', 'tally', 'zip',
]
  fuzzers += [[name, name + '.c', []]]
endforeach

# One target for each struct profile_kind NAME_kind.
foreach name : [
  'bolt_fdata', 'bolt_yaml', 'call_graph', 'counts', 'gcc_afdo', 'gcda', 'iprof', 'llvm_instr',
  'llvm_sample', 'pprof', 'propeller', 'symbol_order',
]
  fuzzers += [[name, 'profile.c', '-DFUZZED_KIND=' + name + '_kind']]
endforeach

# One for each of MemProf's readers, which differ only in their seeds.
foreach name : ['memprof', 'memprof_raw', 'memprof_yaml']
  fuzzers += [[name, 'profile.c', '-DFUZZED_KIND=memprof_kind']]
endforeach

programs = []
foreach each : fuzzers
  programs += executable(each[0], each[1], c_args: each[2], link_whole: harness,
    dependencies: fuzzer, build_by_default: false)
endforeach
alias_target('fuzzers', programs)
