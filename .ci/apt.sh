# `apt_install PACKAGE...` installs those of the Debian packages that are missing.
apt_install() {
    dpkg --status "$@" &>/dev/null && return
    local as_root=()
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update --quiet=2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends "$@"
}
