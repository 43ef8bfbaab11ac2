# The tests on 64-bit Windows, under Wine.
source .ci/apt.sh

apt_install gcc-mingw-w64-x86-64 wine wine64
target=x86_64-pc-windows-gnu
rustup target add $target
out=$PWD/target/windows
mkdir -p "$out"

# std takes its random numbers from a library that Wine 8 lacks.
x86_64-w64-mingw32-gcc -shared -o "$out/bcryptprimitives.dll" -x c - -ladvapi32 <<'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
    return RtlGenRandom(bytes, count);
}
C

export WINEPREFIX=$out/wine WINEPATH=$out WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml="
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
cargo test --no-fail-fast --target-dir "$out" --target $target \
    -p handoff-pool --test pool --test fork --test futures --test lanes --test stress --test faults
