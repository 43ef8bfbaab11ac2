# The library builds on its minimum Rust and type-checks for other platforms. Needs micromamba.
source .ci/conda.sh

version=1.85.1
targets=(x86_64-apple-darwin x86_64-pc-windows-msvc aarch64-unknown-linux-gnu)
libraries=("${targets[@]/#/rust-std-}")
tools=$(conda_env "rust-$version" "rust=$version" "${libraries[@]/%/=$version}" actionlint)
export PATH=$tools/bin:$PATH CARGO_TARGET_DIR=target/minimum-rust RUSTFLAGS="-D warnings"

rustc --version
cargo build -p handoff-pool
for target in "${targets[@]}"; do
    cargo check -p handoff-pool --target "$target"
done
actionlint
