# shellcheck shell=bash
# Sourced by every script in .ci/steps. It moves to the top of the checkout and gives:
#   $TOP      the checkout
#   $BUILD    the main build (GCC), which need_build brings up to date
#   $SCRATCH  an empty folder outside the checkout, removed when the step ends
#   $CACHE    what steps share: other builds, and what .ci/install fetches
#   $RELEASE  the commit of the latest release
#   $VENV     a virtual environment with .ci/requirements.txt
# Steps run two at a time, so a step writes only to $SCRATCH or to a build of its own.
set -euo pipefail

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$TOP/build
CACHE=$TOP/build-ci
CUDA=$CACHE/cuda
export RELEASE=c2382a9a0e31446536d456509d21b22fd1a50c6d
export VENV=$CACHE/venv
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
cd "$TOP"
mkdir -p "$CACHE"

export PTXSIM_CACHE=$CACHE/ptxas PATH=$CUDA/bin:$PATH C_INCLUDE_PATH=$CUDA/include

die() {
    echo "$*" >&2
    exit 1
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
    local log
    log=$(mktemp -p "$SCRATCH")
    "$@" >"$log" 2>&1 || { cat "$log"; die "failed: $*"; }
}

# tracked PATTERN...: the project's files that match, one on a line.
tracked() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

need_program() {
    command -v "$1" >/dev/null || die "$1 is not on PATH: run .ci/install"
}

# configure FOLDER OPTION...: sets up a build with warnings as errors, unless it is there.
configure() {
    [ -f "$1/build.ninja" ] || quietly meson setup -Dwerror=true "$@"
}

configure_main() {
    CC=gcc configure "$BUILD" -Ddebug=false -Doptimization=2 -Dnvtx=enabled
}

# configure_clang FOLDER OPTION...: a second build, which takes its simulator from the main one.
configure_clang() {
    need_simulator
    CC=clang CC_LD=lld configure "$@" -Ddebug=false -Db_lundef=false -Dsimulator="$BUILD/simulator"
}

# compile FOLDER [TARGET...]
compile() {
    quietly flock "$1" ninja -C "$@"
}

# need_build [TARGET...]
# shellcheck disable=SC2120 # Most steps want every target.
need_build() {
    configure_main
    compile "$BUILD" "$@"
}

need_simulator() {
    need_build tests/simulator/libcuda.so.1
}

# simulated COMMAND...: runs it with the simulator as the driver.
simulated() {
    LD_LIBRARY_PATH=$BUILD/simulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

# on_four_ranks PROGRAM: of this machine, with no GPU.
on_four_ranks() {
    CUDA_VISIBLE_DEVICES='' timeout 300 mpirun -n 4 --host localhost:4 --allow-run-as-root --bind-to none \
        --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 "$1"
}

# A shallow clone lacks it.
need_release() {
    git cat-file -e "$RELEASE" 2>/dev/null || quietly flock "$CACHE" git fetch origin "$RELEASE"
}

# Installs the main build under $PREFIX, and lets the shell, pkg-config and the loader find it.
need_installation() {
    need_build
    quietly flock "$BUILD" meson install -C "$BUILD" --no-rebuild --destdir "$SCRATCH/root"
    PREFIX=$SCRATCH/root/usr/local
    PKG_CONFIG_PATH=$(dirname "$(find "$PREFIX" -name accy.pc)")
    LIBDIR=${PKG_CONFIG_PATH%/*}
    sed -i "s|^prefix=.*|prefix=$PREFIX|" "$PKG_CONFIG_PATH/accy.pc"
    export PKG_CONFIG_PATH PATH=$PREFIX/bin:$PATH LD_LIBRARY_PATH=$LIBDIR
}

# Builds the wheel, $WHEEL, and lets the Python of $VENV import it.
need_wheel() {
    quietly flock "$VENV" env PATH="$VENV/bin:$PATH" python -m build --wheel --no-isolation --skip-dependency-check \
        -Cbuild-dir="$CACHE/python" -Csetup-args=-Dwerror=true -o "$SCRATCH/wheel"
    WHEEL=$(echo "$SCRATCH"/wheel/*.whl)
    python3 -m zipfile -e "$WHEEL" "$SCRATCH/site"
    export PYTHONPATH=$SCRATCH/site
}

# Commits the checkout as it stands to a new repository, $SNAPSHOT, for what only reads commits.
need_snapshot() {
    SNAPSHOT=$SCRATCH/accy
    git init -q "$SNAPSHOT"
    tracked . | tar -c --ignore-failed-read -T - | tar -x -C "$SNAPSHOT"
    git -C "$SNAPSHOT" add -A
    git -C "$SNAPSHOT" -c user.name=CI -c user.email= commit -q --no-verify -m Snapshot
}
