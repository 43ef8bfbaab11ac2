cargo fmt --all --check
cargo check --locked
cargo clippy --workspace --all-targets --all-features -- -D warnings
RUSTDOCFLAGS="-D warnings" cargo doc --no-deps -p handoff-pool --features futures
