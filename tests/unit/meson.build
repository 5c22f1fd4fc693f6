cmocka = dependency('cmocka')
foreach name : ['blake3', 'containers', 'cursor', 'error', 'files', 'layout', 'records', 'section',
                'space_tree', 'speedup', 'text', 'workers', 'x86_64']
  executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [pgokit_dependency, cmocka])
endforeach
if host_machine.cpu_family() == 'x86_64'
  executable('test_flow', 'test_flow.c', 'flow_functions.S',
    dependencies: [pgokit_dependency, cmocka])
endif
