# The pool runs under valgrind, which finds no error and no lost memory.
source .ci/apt.sh
command -v valgrind >/dev/null || apt_install valgrind

# valgrind runs one thread at a time, and by default may never take the turn from one that spins.
valgrind="valgrind --quiet --fair-sched=yes --error-exitcode=1 --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite"
runner="target.'cfg(unix)'.runner = '$valgrind'"
cargo run --quiet --config "$runner" --example quickstart
cargo test --quiet --config "$runner" -p handoff-pool --test pool -- worked_cases:: handles:: retirement::
