# The ordinary tests, the doc tests and the loom models.
cargo test
