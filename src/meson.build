library_sources = []
foreach folder : ['base', 'ir', 'ptx', 'oracle', 'device', 'pipeline', 'export', 'families', 'engine']
  subdir(folder)
endforeach

# The tools and tests link the internals, so nothing becomes public for their sake.
internal_includes = [public_includes, include_directories('.')]
internal_library = static_library(
  'accy_internal',
  library_sources,
  # scripts/seal-archive rewrites symbols, which takes machine code.
  c_args: ['-fno-lto', '-DACCY_VERSION="@0@"'.format(meson.project_version()), nvtx_args],
  include_directories: internal_includes,
  dependencies: system_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
internal_dep = declare_dependency(link_with: internal_library, include_directories: internal_includes, dependencies: system_deps)
