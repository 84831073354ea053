# Installs what a script needs, and only if it is missing. To be sourced, in the project's root.
# shellcheck shell=bash

missing=()

fail() {
    echo "$0: $*" >&2
    exit 1
}

# need PACKAGE COMMAND...: the apt package PACKAGE is missing if COMMAND fails.
need() {
    "${@:2}" >/dev/null 2>&1 || missing+=("$1")
}

install_missing_packages() {
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null || fail "there is no apt here; install the likes of: ${missing[*]}"
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo "${as_root[@]}")
    fi
    echo "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
    missing=()
}

# install_npm_packages DIR: those of DIR/package-lock.json. A copy of that, written last, says so.
install_npm_packages() {
    ! cmp -s "$1/package-lock.json" "$1/node_modules/.installed" || return 0
    (($(node -p 'parseInt(process.versions.node)') >= 18)) ||
        fail "this needs Node.js 18 or later, and there is $(node --version)"
    (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
    cp "$1/package-lock.json" "$1/node_modules/.installed"
}

# install_rust_targets TARGET...: from rustup, or else from conda-forge by micromamba. In that case
# it is a whole toolchain, put first on PATH, since conda-forge has no wasm library for Rust 1.95.
install_rust_targets() {
    local cross=$PWD/target/tools/cross version=1.96.0 target wanted=() complaint="there is no rustup"
    [[ ! -e $cross/installed-$version ]] || PATH=$cross/bin:$PATH
    for target; do
        [[ -d $(rustc --print target-libdir --target "$target") ]] || wanted+=("$target")
    done
    ((${#wanted[@]})) || return 0
    local verb=install packages=(rust "${wanted[@]/#/rust-std-}")
    if [[ ! -e $cross/installed-$version ]]; then
        ! hash rustup 2>/dev/null || ! complaint=$(rustup target add "${wanted[@]}" 2>&1) || return 0
        hash micromamba 2>/dev/null || fail "cannot add ${wanted[*]} without micromamba: $complaint"
        echo "rustup cannot add ${wanted[*]}; installing Rust $version in target/tools/cross"
        rm -rf "$cross"
        verb=create PATH=$cross/bin:$PATH
    fi
    micromamba "$verb" --quiet -y -p "$cross" --override-channels -c conda-forge "${packages[@]/%/=$version}"
    touch "$cross/installed-$version"
}
