cpp = meson.get_compiler('cpp')

# The simulator is a tool of the tests, so the build's own type and sanitizers do not apply to it.
plain_options = ['cpp_std=c++17', 'debug=false', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false']
simulator_args = ['-fno-strict-aliasing', cpp.get_supported_arguments('-march=native', '-mprefer-vector-width=512')]

# Only the inner loops repay the optimiser's time. A part is compiled, and linted, as one unit, since reading
# the standard headers is half of the work on a single file.
simulator_parts = []
foreach name, part : {
  'lanes': ['parts/lanes.cpp', '2', ['-ftree-vectorize']],
  'floats': ['machine/ops_float.cpp', '2', ['-frounding-math', '-ffp-contract=off']],
  'loader': ['parts/loader.cpp', '1', []],
  'driver': ['parts/driver.cpp', '0', []],
}
  simulator_parts += static_library(
    name,
    part[0],
    cpp_args: simulator_args + part[2],
    gnu_symbol_visibility: 'hidden',
    override_options: plain_options + ['optimization=' + part[1]],
  )
endforeach

simulator = shared_library(
  'cuda',
  'driver/legacy.cpp',
  soversion: '1',
  link_whole: simulator_parts,
  link_args: '-Wl,-z,nodelete,-Bsymbolic,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  link_language: 'cpp',
  dependencies: system_deps,
  override_options: plain_options,
)

foreach name : ['api', 'faults', 'semantics']
  test(
    'simulator_' + name,
    find_program('python3'),
    args: ['-B', files('checks/test_' + name + '.py')],
    depends: simulator,
    suite: 'simulator',
    timeout: 600,
  )
endforeach
