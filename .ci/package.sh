# The README's first example runs outside the checkout, from the package and from a git URL.
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$scratch/target

cargo package --quiet --allow-dirty --no-verify -p handoff-pool
tar -xzf "$CARGO_TARGET_DIR"/package/handoff-pool-*.crate -C "$scratch"
du -k "$CARGO_TARGET_DIR"/package/handoff-pool-*.crate
unpacked=$(echo "$scratch"/handoff-pool-*)

# Makes a crate whose `main.rs` is the example, with the pool added by the given arguments.
new_user() {
    cd "$(mktemp -d -p "$scratch")"
    cargo init --quiet --vcs none --name user
    awk '/^```rust/ { inside = 1; next } inside && /^```/ { exit } inside' "$root/README.md" >src/main.rs
    cargo add --quiet handoff-pool "$@"
}

new_user --git "file://$root"
cargo run --quiet
new_user --path "$unpacked"
cargo run --quiet

# The loom cfg alone, or the loom feature alone, gives the ordinary pool.
RUSTFLAGS="--cfg loom" cargo run --quiet
new_user --path "$unpacked" --features loom
cargo run --quiet
