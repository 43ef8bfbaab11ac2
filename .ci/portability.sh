# The library builds on its minimum Rust and type-checks for other platforms. Needs micromamba.
source .ci/conda.sh

use_minimum_rust
export CARGO_TARGET_DIR=target/minimum-rust RUSTFLAGS="-D warnings"

cargo build -p handoff-pool
for target in "${prebuilt_targets[@]}"; do
    cargo check -p handoff-pool --target "$target"
done
actionlint
