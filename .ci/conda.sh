# `conda_env NAME PACKAGE...` installs conda-forge packages once, and prints their prefix.
conda_env() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/handoff-pool/$1
    shift
    [[ -d $prefix/conda-meta ]] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2
    echo "$prefix"
}

# Switches to the minimum Rust, which has a standard library for each of `prebuilt_targets`.
prebuilt_targets=(x86_64-apple-darwin x86_64-pc-windows-msvc aarch64-unknown-linux-gnu)
use_minimum_rust() {
    local version=1.85.1 libraries=("${prebuilt_targets[@]/#/rust-std-}") tools
    tools=$(conda_env "rust-$version" "rust=$version" "${libraries[@]/%/=$version}" actionlint)
    export PATH=$tools/bin:$PATH
    rustc --version
}

# Lets `cargo -Zbuild-std` run, and sets `std_source` to the sources that it will use.
use_std_source() {
    export RUSTC_BOOTSTRAP=1
    std_source=$(rustc --print sysroot)/lib/rustlib/src/rust/library
    [[ -d $std_source ]] && return
    local version
    version=$(rustc -vV | sed -n 's/^release: //p')
    std_source=$(conda_env "rust-src-$version" --no-deps "rust-src=$version")/lib/rustlib/src/rust/library
    export __CARGO_TESTS_ONLY_SRC_ROOT=$std_source
}
