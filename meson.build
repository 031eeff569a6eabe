project(
  'accy',
  'c',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'default_library=both'],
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
system_deps = [dependency('threads'), cc.find_library('dl', required: false), cc.find_library('m', required: false)]

subdir('src')

standalone = not meson.is_subproject() and not get_option('python')

libraries = []
if get_option('default_library') != 'static'
  libraries += shared_library(
    'accy',
    link_whole: internal_library,
    include_directories: public_includes, # for accy-uninstalled.pc
    dependencies: system_deps,
    version: meson.project_version(),
    install: true,
  )
endif
if get_option('default_library') != 'shared'
  sealed_object = custom_target(
    input: internal_library,
    output: 'accy.o',
    command: [
      find_program('scripts/seal-archive'),
      '@INPUT@',
      '@OUTPUT@',
      find_program('objcopy'),
      find_program('nm'),
      cc.cmd_array(),
    ],
  )
  libraries += static_library(
    'accy',
    sealed_object,
    link_language: 'c',
    include_directories: public_includes,
    dependencies: system_deps,
    install: standalone,
  )
endif

accy_dep = declare_dependency(
  link_with: libraries[0],
  include_directories: public_includes,
  version: meson.project_version(),
)
meson.override_dependency('accy', accy_dep)

if standalone
  install_headers('include/accy/accy.h', 'include/accy/blocks.h', 'include/accy/ir.h', 'include/accy/pipeline.h', subdir: 'accy')
  import('pkgconfig').generate(
    libraries[0],
    # glibc's static fma works only with its static libc, which cannot load the driver.
    libraries_private: ['-pthread', '-ldl', '-Wl,--push-state,-Bdynamic,-lm,--pop-state'],
    description: 'GPU sort, top-k and scan with only the NVIDIA driver',
  )
endif

if get_option('python')
  subdir('python')
endif

tools = get_option('tools').disable_auto_if(not standalone).allowed()
if tools
  subdir('tools')
endif
if get_option('tests').require(tools, error_message: 'the tests need the tools').allowed()
  subdir('examples')
  subdir('bench')
  subdir('tests')
endif
