# The tests under AddressSanitizer (with LeakSanitizer) and ThreadSanitizer, with no suppressions.
source .ci/conda.sh

export RUSTC_BOOTSTRAP=1
host=$(rustc -vV | sed -n 's/^host: //p')
tests=(-p handoff-pool --target "$host" --test pool --test fork --test futures --test lanes --test stress)

ASAN_OPTIONS=detect_leaks=1 RUSTFLAGS=-Zsanitizer=address cargo test --target-dir target/asan "${tests[@]}"

# ThreadSanitizer must see std's own synchronisation, so std is rebuilt from source.
use_std_source
RUSTFLAGS=-Zsanitizer=thread cargo test -Zbuild-std --target-dir target/tsan "${tests[@]}"
