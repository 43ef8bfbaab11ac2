# The library type-checks for systems without a futex, for Android, and with 32-bit pointers.
source .ci/conda.sh

use_std_source
for target in x86_64-unknown-netbsd x86_64-unknown-illumos aarch64-linux-android armv7-unknown-linux-musleabihf; do
    RUSTFLAGS="-D warnings" cargo check -Zbuild-std=std --target-dir target/other-systems \
        -p handoff-pool --features futures --target "$target"
done
