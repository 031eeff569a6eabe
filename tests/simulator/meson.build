cpp = meson.get_compiler('cpp')

# The simulator is a tool of the tests, so the build's own type and sanitizers do not apply to it.
plain_options = ['cpp_std=c++17', 'debug=false', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false']
simulator_args = ['-fno-strict-aliasing', cpp.get_supported_arguments('-march=native', '-mprefer-vector-width=512')]

# Only the inner loops repay the compiler's time.
simulator_parts = []
foreach name, part : {
  'lanes': {
    'level': '2',
    'args': cpp.get_supported_arguments('-ftree-vectorize', '-fvect-cost-model=dynamic'),
    'sources': files(
      'common.cpp',
      'machine/access.cpp',
      'machine/ops_compare.cpp',
      'machine/ops_integer.cpp',
      'machine/ops_memory.cpp',
      'machine/ops_move.cpp',
      'machine/ops_warp.cpp',
      'machine/races.cpp',
      'machine/warp.cpp',
    ),
  },
  'floats': {'level': '2', 'args': ['-frounding-math', '-ffp-contract=off'], 'sources': files('machine/ops_float.cpp')},
  'loader': {
    'level': '1',
    'args': [],
    'sources': files(
      'machine/floats.cpp',
      'machine/grid.cpp',
      'machine/memory.cpp',
      'machine/ops_async.cpp',
      'ptx/decoder.cpp',
      'ptx/layout.cpp',
      'ptx/parse.cpp',
      'ptx/polls.cpp',
    ),
  },
  'driver': {
    'level': '0',
    'args': [],
    'sources': files(
      'counters/sass.cpp',
      'counters/stats.cpp',
      'counters/toolchain.cpp',
      'driver/context.cpp',
      'driver/core.cpp',
      'driver/launch.cpp',
      'driver/legacy.cpp',
      'driver/memory.cpp',
      'driver/module.cpp',
      'driver/stream.cpp',
    ),
  },
}
  simulator_parts += static_library(
    name,
    part['sources'],
    cpp_args: simulator_args + part['args'],
    gnu_symbol_visibility: 'hidden',
    override_options: plain_options + ['optimization=' + part['level']],
  )
endforeach

simulator = shared_library(
  'cuda',
  soversion: '1',
  link_whole: simulator_parts,
  link_args: '-Wl,-z,nodelete,-Bsymbolic,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  link_language: 'cpp',
  dependencies: system_deps,
  override_options: plain_options,
)
