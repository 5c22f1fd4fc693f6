# What is installed beside the program, the library and their manual.

# The links are relative where they can be, so that they hold below DESTDIR too.
program = get_option('bindir') / 'pgokit'
if drop_in_folder.startswith('/')
  program = get_option('prefix') / program
else
  foreach level : drop_in_folder.split('/')
    program = '..' / program
  endforeach
endif
foreach name : [
  'create_gcov', 'create_llvm_prof', 'generate_propeller_profiles', 'llvm-profdata', 'llvm-profgen',
  'merge-fdata', 'perf2bolt', 'profile_merger',
]
  install_symlink(name, pointing_to: program, install_dir: drop_in_folder)
endforeach

install_data('../CHANGELOG.md', '../README.md', '../LICENSE', install_dir: document_folder)
install_subdir('../docs', install_dir: document_folder)
install_subdir('../examples', install_dir: document_folder, exclude_files: 'demo')
