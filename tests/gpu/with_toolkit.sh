#!/bin/sh
# Checks that need a GPU and a toolkit on one machine. It runs in the bundle's folder.
set -eu
unset CUBUILD_ARCHS CUDAARCHS CMAKE_CUDA_ARCHITECTURES CUDA_COMPUTE_CAP TORCH_CUDA_ARCH_LIST
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CUBUILD_HOME="$work/home"

capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -n 1)
./cubuild doctor
./cubuild doctor --json | grep "\"capability\": \"$capability\""
./cubuild compile own_arch.cu -o "$work"
./cubuild inspect "$work/own_arch.fatbin" | grep "sm_$(echo "$capability" | tr -d .)"

nvcc=$(./cubuild plan --json | sed -n 's/.*"nvcc": "\(.*\)",/\1/p')
check() {
    ./cubuild compile own_arch.cu --emit lib -o "$work" --archs "$@" > /dev/null 2>&1
    "$nvcc" --no-device-link "$work/libkernels.a" -o "$work/own_arch"
    "$work/own_arch"
}
for list in native portable 75 80-real "75-virtual;89-virtual" "80;86-real" 90a "90;90a" 90a-virtual "80;100" 100-virtual; do
    check "$list"
done
check 89-virtual -- -gencode arch=compute_80,code=sm_90

# Only the list with 90 has the fast path, and only a 9.0 GPU takes it.
[ "$capability" = 9.0 ] || exit 0
for list in 80 "80;90"; do
    ./cubuild compile preferred.cu --prefers wgmma --emit lib -o "$work" --archs "$list" > /dev/null
    "$nvcc" --no-device-link "$work/libkernels.a" -o "$work/preferred"
    "$work/preferred" > "$work/$list"
    echo "prefers wgmma, for $list: $(head -n 1 "$work/$list")"
done
[ "$(head -qn 1 "$work/80" "$work/80;90" | xargs)" = "fallback wgmma" ]
[ "$(tail -n +2 "$work/80")" = "$(tail -n +2 "$work/80;90")" ]
