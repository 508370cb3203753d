project('vmq', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  # Inlining across the serial matcher's stages makes it half as fast again.
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_lto=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DG_LOG_DOMAIN="vmq"',
  '-D_FILE_OFFSET_BITS=64',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-DVMQ_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wwrite-strings', '-Wvla',
    '-Wundef', '-Wpointer-arith', '-Wimplicit-fallthrough', '-Wconversion', '-Wno-sign-conversion',
  ),
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

top_inc = include_directories('.')
vmq_deps = [
  cc.find_library('m'),
  dependency('gio-unix-2.0', version: '>= 2.74', include_type: 'system'),
  dependency('json-glib-1.0', version: '>= 1.6', include_type: 'system'),
  dependency('libarchive', version: '>= 3.6', include_type: 'system'),
  dependency('ext2fs', version: '>= 1.47', include_type: 'system'),
  dependency('com_err', include_type: 'system'),
]

# Each directory adds its files. The order is that of the layers.
vmq_sources = []
subdir('src/base')
subdir('qmp')
subdir('images')
subdir('images/crash')
subdir('images/iso')
subdir('images/rootfs')
subdir('images/programs')
subdir('guests/agent')
subdir('guests/power')
subdir('guests/ram')
subdir('guests')
subdir('data')
subdir('src/serial')
subdir('src/machine')
subdir('src/qemu')
subdir('src/supervisor')
subdir('src/supervisor/disks')
subdir('src/supervisor/transport')
subdir('src/session')
subdir('src/session/console')
subdir('src/session/files')
subdir('src/session/screen')
subdir('src/session/controls')
subdir('src/provision')
subdir('src/imaging')
subdir('src/harness')
subdir('src/harness/sleep')
subdir('src/harness/power')
subdir('src/harness/power/record')
subdir('src/harness/power/check')
subdir('src/harness/power/explore')
subdir('src/harness/power/replay')
subdir('src/harness/power/trace')
subdir('src/harness/doctor')
subdir('src/commands')
subdir('src/commands/machine')
subdir('src/commands/guest')
subdir('src/commands/image')
subdir('src/commands/test')
subdir('src/scenario')
subdir('src/report')

# It is not the default, as it hides a missing #include, and clang-tidy cannot read GCC's.
pch = get_option('precompiled_header') ? ['src/base/pch/libraries.h'] : []
vmq_lib = static_library('vmq', vmq_sources, include_directories: top_inc, dependencies: vmq_deps, c_pch: pch)
vmq_dep = declare_dependency(link_with: vmq_lib, include_directories: top_inc, dependencies: vmq_deps)

subdir('src/mcp')
subdir('src/cli')
executable('vmq', cli_sources, mcp_sources, dependencies: vmq_dep, c_pch: pch, install: true)
subdir('data/completion')
subdir('data/man')

docdir = get_option('datadir') / 'doc' / 'vmq'
install_data('README.md', 'LICENSE', install_dir: docdir)
install_subdir('docs', install_dir: docdir)

if get_option('tests')
  subdir('tests/unit')
endif
if get_option('tests') or get_option('fuzz')
  subdir('tests/fuzz')
endif
