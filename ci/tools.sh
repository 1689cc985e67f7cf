#!/bin/bash
# Sourced, in the root of the checkout: installs what is missing.

apt_install() {
    local sudo=()
    [[ $EUID == 0 ]] || sudo=(sudo)
    # One unreachable third-party source fails the update, though Debian's own lists have arrived.
    "${sudo[@]}" apt-get update -qq || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@"
}

npm_install() {
    command -v npm >/dev/null || apt_install nodejs npm
    [[ tests/pages/node_modules/.package-lock.json -nt tests/pages/package-lock.json ]] ||
        npm ci --prefix tests/pages --ignore-scripts --no-audit --no-fund
}

# A program of conda-forge, whose package has its name.
conda_install() {
    local conda prefix=$PWD/target/tools/$1
    PATH=$PATH:$prefix/bin
    command -v "$1" >/dev/null && return
    conda=$(command -v micromamba || command -v conda) || {
        echo "$0: put $1 on PATH, or micromamba to fetch it" >&2
        return 1
    }
    "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$1"
}

chromium_install() {
    [[ -n ${CHROMIUM:-} ]] || command -v google-chrome >/dev/null || command -v chromium >/dev/null || apt_install chromium
}
