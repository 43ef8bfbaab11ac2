# Each example checks its own result.
for source in examples/*.rs; do
    cargo run --quiet --example "$(basename "$source" .rs)"
done
