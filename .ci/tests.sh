# The ordinary tests, the doc tests, the simulated tests and the loom models.
cargo test
cargo test -p handoff-pool --features futures --test futures -- clients::
# The steps and guards in docs/protocol.md are those marked in the source.
cargo test -p weaken
