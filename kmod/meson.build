# SPDX-License-Identifier: GPL-2.0
kernel_dir = get_option('kernel_dir')
if kernel_dir == ''
  kernel_dir = '/lib/modules' / run_command('uname', '-r', check: true).stdout().strip() / 'build'
endif
if not kernel_dir.startswith('/') or not import('fs').exists(kernel_dir / 'Makefile')
  error(
    'no kernel headers in @0@:'.format(kernel_dir),
    'install them, or give their absolute path with -Dkernel_dir=',
  )
endif

# kbuild writes beside its sources and takes only an absolute path to them, so it gets a copy.
kbuild_in_copy = '''
set -e
make=$1 kernel=$2 copy=$3 output=$4
shift 4
mkdir -p "$copy"
cp "$@" "$copy"
"$make" -s -C "$kernel" M="$(realpath "$copy")" modules
cp "$copy/perfrig.ko" "$output"
'''

custom_target(
  'kmod',
  input: files(
    'Kbuild',
    'compat.h',
    'counter.c',
    'counter.h',
    'events.c',
    'events.h',
    'imc.c',
    'imc_bridge.c',
    'imc_bridge.h',
    'imc_layout.c',
    'imc_layout.h',
    'main.c',
    'msr.c',
    'msr_list.c',
    'msr_list.h',
    'pmus.h',
  ),
  output: 'perfrig.ko',
  command: [
    'sh', '-c', kbuild_in_copy, 'kbuild',
    find_program('make'), kernel_dir, '@PRIVATE_DIR@', '@OUTPUT@', '@INPUT@',
  ],
  build_by_default: true,
)
