# The tests under AddressSanitizer (with LeakSanitizer) and ThreadSanitizer, with no suppressions.
source .ci/conda.sh

export RUSTC_BOOTSTRAP=1
host=$(rustc -vV | sed -n 's/^host: //p')
tests=(-p handoff-pool --target "$host" --test pool --test stress)

ASAN_OPTIONS=detect_leaks=1 RUSTFLAGS=-Zsanitizer=address cargo test --target-dir target/asan "${tests[@]}"

# ThreadSanitizer must see std's own synchronisation, so std is rebuilt from source.
if [[ ! -d $(rustc --print sysroot)/lib/rustlib/src ]]; then
    version=$(rustc -vV | sed -n 's/^release: //p')
    __CARGO_TESTS_ONLY_SRC_ROOT=$(conda_env "rust-src-$version" --no-deps "rust-src=$version")/lib/rustlib/src/rust/library
    export __CARGO_TESTS_ONLY_SRC_ROOT
fi
RUSTFLAGS=-Zsanitizer=thread cargo test -Zbuild-std --target-dir target/tsan "${tests[@]}"
