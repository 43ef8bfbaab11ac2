# The library type-checks for other systems, some of them without a futex, and with 32-bit pointers.
targets=(
    x86_64-apple-darwin x86_64-pc-windows-msvc x86_64-unknown-netbsd x86_64-unknown-illumos
    aarch64-linux-android armv7-unknown-linux-musleabihf
)
# Building std from source needs no prebuilt one for each.
rustup component add rust-src
RUSTC_BOOTSTRAP=1 RUSTFLAGS="-D warnings" cargo check -Zbuild-std=std --target-dir target/portability \
    -p handoff-pool --features futures "${targets[@]/#/--target=}"
