project('pgokit', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'optimization=2', 'debug=true'],
)

cc = meson.get_compiler('c')
fs = import('fs')

# The typed containers are unions of a typed and an untyped view.
add_project_arguments('-D_GNU_SOURCE', '-fno-strict-aliasing', '-fvisibility=hidden',
  '-Wconversion', '-Wshadow', '-Wmissing-prototypes', '-Wvla', language: 'c')

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

libraries = [
  dependency('threads'),
  dependency('libzstd'),
  dependency('libmd'),
  dependency('zlib'),
  dependency('yajl'),
  dependency('yaml-0.1'),
  dependency('libisal'),
  dependency('libxxhash').partial_dependency(compile_args: true),
  cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  cc.find_library('m'),
]

library_sources = []
foreach folder : ['base', 'counts', 'binary', 'profile', 'recording', 'flow', 'advice', 'record',
                  'convert', 'always_on', 'fit', 'rebase', 'analysis', 'doctor', 'report', 'timing',
                  'optimize']
  subdir('src' / folder)
endforeach

includes = include_directories('src')
libpgokit = static_library('pgokit', library_sources,
  include_directories: includes, dependencies: libraries)
pgokit_dependency = declare_dependency(link_with: libpgokit,
  include_directories: includes, dependencies: libraries)

version_argument = '-DPGOKIT_VERSION="@0@"'.format(meson.project_version())
drop_in_folder = get_option('libexecdir') / 'pgokit'
document_folder = get_option('datadir') / 'doc/pgokit'

subdir('src/cli')
cli_library = static_library('cli', cli_sources,
  c_args: version_argument, dependencies: pgokit_dependency)
executable('pgokit', 'src/cli/main.c',
  c_args: version_argument, link_with: cli_library, dependencies: pgokit_dependency, install: true)

# With the fuzzers' instrumentation, a shared library does not link.
if not get_option('fuzz')
  subdir('src/api')
  subdir('packaging')
  if meson.can_run_host_binaries()
    subdir('src/cli/manual')
  endif
endif

if get_option('tests').allowed()
  subdir('tests')
endif
# Without the fuzzers' instrumentation, they can still replay inputs.
if cc.get_id() == 'clang' and get_option('b_sanitize').contains('address')
  subdir('fuzz')
endif
