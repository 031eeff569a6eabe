project(
  'accy',
  'c',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_XOPEN_SOURCE=700',
  '-ffp-contract=off', # The oracle rounds each operation, as the PTX does.
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wvla',
  '-Wno-missing-field-initializers',
  cc.get_supported_arguments('-Wno-format-zero-length', '-Wno-format-truncation'),
  language: 'c',
)

public_includes = include_directories('include')
libm = cc.find_library('m', required: false)
system_deps = [dependency('threads'), cc.find_library('dl', required: false), libm]

subdir('src')

libaccy = shared_library('accy', link_whole: internal_library, dependencies: system_deps, version: meson.project_version(), install: true)
accy_dep = declare_dependency(link_with: libaccy, include_directories: public_includes)

subdir('tools')
subdir('examples')
subdir('bench')
subdir('tests')
