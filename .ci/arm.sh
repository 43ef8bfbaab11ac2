# The tests on 64-bit Arm Linux, under qemu. On an x86 host this does not exercise weak memory.
source .ci/apt.sh

apt_install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
rustup target add aarch64-unknown-linux-gnu
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64 HANDOFF_POOL_TEST_RUNNER=qemu-aarch64

run=(cargo test --no-fail-fast --target-dir target/arm --target aarch64-unknown-linux-gnu -p handoff-pool)
"${run[@]}" --test pool --test fork --test futures --test lanes --test stress

skipped=(
    # qemu aborts when the child of a threaded process starts a thread.
    --skip a_child_can_let_go_of_an_idle_pool_and_build_its_own
    # These two would measure the emulator: its CPU time under SCHED_FIFO, and its speed.
    --skip priorities::
    --skip waiters_are_polled_and_dropped_in_any_order
)
"${run[@]}" --test faults -- "${skipped[@]}"
