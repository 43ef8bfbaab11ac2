# The tests under AddressSanitizer (with LeakSanitizer) and ThreadSanitizer, with no suppressions.
source .ci/conda.sh

export RUSTC_BOOTSTRAP=1
host=$(rustc -vV | sed -n 's/^host: //p')
# The sanitizers enlarge every stack frame, which is what the skipped test measures.
tests=(-p handoff-pool --target "$host" --test pool --test fork --test futures --test lanes --test stress -- --skip levels_fit_on_a_workers_stack)

asan=(env RUSTFLAGS=-Zsanitizer=address cargo test --target-dir target/asan "${tests[@]}")
leaks_on_purpose=forgetting_it_leaves_nothing_running
ASAN_OPTIONS=detect_leaks=1 "${asan[@]}" --skip $leaks_on_purpose
ASAN_OPTIONS=detect_leaks=0 "${asan[@]}" $leaks_on_purpose

# ThreadSanitizer must see std's own synchronisation, so std is rebuilt from source.
use_std_source
RUSTFLAGS=-Zsanitizer=thread cargo test -Zbuild-std --target-dir target/tsan "${tests[@]}"
