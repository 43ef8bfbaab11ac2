# `conda_env NAME PACKAGE...` installs conda-forge packages once, and prints their prefix.
conda_env() {
    local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/handoff-pool/$1
    shift
    [[ -d $prefix/conda-meta ]] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2
    echo "$prefix"
}
