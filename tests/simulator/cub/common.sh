# shellcheck shell=sh
# Sourced by check and baselines, whose $1 is accy's build folder. Builds the runtime shim in $out.
here=$(cd "$(dirname "$0")" && pwd)
simulator=$(cd "$1/simulator" && pwd)
out=$(cd "$1" && pwd)/cub
mkdir -p "$out"
export LD_LIBRARY_PATH="$simulator${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

c++ -std=c++17 -O1 -fPIC -shared -Wno-deprecated-declarations -isystem "${CUDA_HOME:-/usr/local/cuda}/include" \
    "$here/cudart.cpp" -o "$out/libcudart_sim.so" -L"$simulator" -lcuda -pthread
ln -sf "$simulator/libcuda.so" "$out"
cp "$here/nvcc-sim" "$out"

# compile NAME SOURCE [FLAG...]: builds $out/NAME unless it is up to date.
compile() {
    program=$out/$1 source=$here/$2
    shift 2
    if [ ! -x "$program" ] || [ -n "$(find "$source" "$here/util.cuh" -newer "$program")" ]; then
        "$out/nvcc-sim" -std=c++17 -O1 "$@" "$source" -o "$program"
    fi
}
