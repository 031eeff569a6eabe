internal_includes = [public_includes, include_directories('.')]
internal_options = {
  'include_directories': internal_includes,
  'dependencies': system_deps,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
}
# scripts/seal-archive rewrites symbols, which takes machine code.
internal_args = ['-fno-lto']

# The families are most of the library, and run only while a plan or a kernel is made, so they are built for size.
# A debugger still gets their frames from the debugging information.
library_sources = []
subdir('families')
families = static_library(
  'accy_families',
  library_sources,
  c_args: [internal_args, '-fno-asynchronous-unwind-tables'],
  override_options: get_option('optimization') in ['2', '3'] ? ['optimization=s'] : [],
  kwargs: internal_options,
)

library_sources = []
foreach folder : ['base', 'ir', 'ptx', 'oracle', 'device', 'pipeline', 'export', 'engine']
  subdir(folder)
endforeach

# The tools and tests link the internals, so nothing becomes public for their sake.
internal_library = static_library(
  'accy_internal',
  library_sources,
  objects: families.extract_all_objects(recursive: false),
  c_args: [internal_args, '-DACCY_VERSION="@0@"'.format(meson.project_version()), nvtx_args],
  kwargs: internal_options,
)
internal_dep = declare_dependency(link_with: internal_library, include_directories: internal_includes, dependencies: system_deps)
