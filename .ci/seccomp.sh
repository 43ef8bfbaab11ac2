# A default pool runs in a hardened service.
cargo build --quiet --example quickstart
cc -Wall -Werror -o target/hardened .ci/hardened.c

# The filter must bite: 159 is death by SIGSYS.
ulimit -c 0
status=0
{ target/hardened taskset 1 true; } 2>/dev/null || status=$?
[[ $status == 159 ]]

target/hardened target/debug/examples/quickstart
