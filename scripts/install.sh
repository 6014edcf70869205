# shellcheck shell=bash
# Installs missing packages. Sets packages_changed, since meson must then look for them again.

packages_changed=

missing_packages() {
    local present name
    present=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for name in "$@"; do
        grep -qx "installed $name" <<<"$present" || echo "$name"
    done
}

apt_as_root() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@")
    if ((EUID == 0)); then
        "${command[@]}" >&2
    else
        command -v sudo >/dev/null && sudo "${command[@]}" >&2
    fi
}

# install_packages required|wanted PACKAGE...
install_packages() {
    local need=$1 missing name
    shift
    if ! command -v apt-get >/dev/null; then
        echo "dev: no apt here; install your distribution's equivalents of: $*" >&2
        return
    fi
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0

    echo "dev: installing ${missing[*]}" >&2
    apt_as_root update || true
    # shellcheck disable=SC2034
    packages_changed=yes
    local install=(apt_as_root install -y --no-install-recommends --no-remove)
    "${install[@]}" "${missing[@]}" && return
    if [[ $need == required ]]; then
        echo "dev: could not install them. As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
    # One that is not offered, or that conflicts with what is there, must not hold back the rest.
    for name in "${missing[@]}"; do
        "${install[@]}" "$name" 2>/dev/null || echo "dev: going on without $name" >&2
    done
}
