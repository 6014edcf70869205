# shellcheck shell=bash disable=SC2034
# The Debian and Ubuntu packages that each ./dev command needs, one a line.

packages_run=(
    gcc
    libc6-dev
    libinih-dev
    libjansson-dev
    meson
    ninja-build
    pkg-config
    zlib1g-dev
)

packages_build=(
    "${packages_run[@]}"
    libcapstone-dev
    libdebuginfod-dev
    libdeflate-dev
    libdw-dev
    libelf-dev
    libiberty-dev
    liblzma-dev
    libmicrohttpd-dev
    libncurses-dev
    libpfm4-dev
    libtraceevent-dev
    libzstd-dev
    xz-utils
)

packages_test=(
    "${packages_build[@]}"
    abigail-tools
    dpkg-dev
    g++
    git
    groff-base
    libcmocka-dev
    libsqlite3-dev
    python3-cffi
    python3-jsonschema
    python3-pandas
    python3-pip
    python3-prometheus-client
    python3-pytest
    systemtap-sdt-dev
    python3-pytest-xdist
    python3-setuptools
    python3-venv
    python3-wheel
    strace
    time
    tmux
)

# Tests skip without these, so they are installed only where the distribution has them.
packages_wanted=(
    chromium
    cmark-gfm
    fonts-dejavu-core
    golang-go
    libmpich-dev
    llvm
    locales
    linux-perf
    mold
    mpich
    npm
    poppler-utils
    nodejs
    rustc
    valgrind
)

packages_lint=(
    "${packages_test[@]}"
    clang-format
    clang-tidy
    eslint
    flake8
    libpapi-dev
    mypy
    shellcheck
)

packages_fuzz=(
    "${packages_test[@]}"
    clang
    libclang-rt-dev
)

packages_vm=(
    "${packages_test[@]}"
    bc
    bison
    busybox-static
    cpio
    flex
    gcc-aarch64-linux-gnu
    kmod
    libc6-dev-arm64-cross
    linux-perf
    make
    qemu-system-arm
    qemu-system-x86
    qemu-user
)

packages_bench=(
    "${packages_test[@]}"
    hyperfine
    libpapi-dev
)

packages_package=(
    "${packages_build[@]}"
    dpkg-dev
    python3-pip
    python3-setuptools
    python3-wheel
)
