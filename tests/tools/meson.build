executable('inline_stacks', 'inline_stacks.c', dependencies: pgokit_dependency)
executable('unwind_rows', 'unwind_rows.c', dependencies: pgokit_dependency)
if host_machine.cpu_family() == 'x86_64'
  executable('lockstep', 'lockstep.c', dependencies: pgokit_dependency)
endif

wrapped = []
foreach name : ['malloc', 'calloc', 'realloc', 'free', 'strdup', 'strndup', 'asprintf', 'vasprintf',
                'pthread_create']
  wrapped += '-Wl,--wrap=' + name
endforeach
executable('fail_allocations', 'fail_allocations.c', link_args: wrapped,
  dependencies: pgokit_dependency)

if not get_option('fuzz')
  executable('call_library', 'call_library.c', dependencies: public_dependency)
  # So that the example gets our warnings, and clang-tidy its flags.
  executable('hottest', '../../examples/hottest.c', dependencies: public_dependency)
endif
