# An outside crate model-checks its own code through the pool.
RUSTFLAGS="--cfg loom" cargo test --manifest-path loom-tests/user-crate/Cargo.toml --target-dir target/user-model
