# `sanitized KIND [CARGO OPTION]... -- [TEST OPTION]...` runs the tests under a sanitizer, with no suppressions.
sanitized() {
    local kind=$1
    shift
    # A sanitizer enlarges every stack frame, which is what the skipped test measures.
    RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=$kind cargo test --target-dir "target/$kind" --target host-tuple \
        -p handoff-pool --test pool --test fork --test futures --test lanes --test stress \
        "$@" --skip levels_fit_on_a_workers_stack
}
