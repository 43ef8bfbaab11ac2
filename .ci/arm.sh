# The tests on 64-bit Arm Linux, under qemu. On an x86 host this does not exercise weak memory.
source .ci/apt.sh
source .ci/conda.sh

apt_install gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
use_minimum_rust
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64 HANDOFF_POOL_TEST_RUNNER=qemu-aarch64

cargo test --no-fail-fast --target-dir target/arm --target aarch64-unknown-linux-gnu \
    -p handoff-pool --test pool --test stress --test faults
