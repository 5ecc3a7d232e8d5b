#!/bin/sh
# Installs the named programs, or without names all that the tests run: from Debian's packages
# where it may, otherwise from conda-forge into .cache/tools. Exits with 1 if any stays missing.
set -u

# program, Debian package, conda-forge package
table='java default-jre-headless openjdk
mvn maven maven
redis-server redis-server redis-server
kcat kcat -
openssl openssl openssl
chromium chromium -
weed - seaweedfs
mediamtx - mediamtx
prometheus - prometheus
promtool - -
kustomize - kustomize
docker-compose - docker-compose'

cache="$(cd "$(dirname "$0")/.." && pwd)/.cache"
prefix="$cache/tools"
PATH="$PATH:$prefix/bin:$cache/debian"
wanted=" ${*:-$(echo "$table" | cut -d ' ' -f 1 | tr '\n' ' ')} "

has() { command -v "$1" >/dev/null; }

# Prints one column of the table for the wanted programs that are not on PATH.
missing() {
    echo "$table" | while read -r program rest; do
        case "$wanted" in *" $program "*) has "$program" || echo "$program $rest" ;; esac
    done | cut -d ' ' -f "$1" | grep -vx -- - | uniq
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }

packages=$(missing 2)
if [ -n "$packages" ] && has apt-get && as_root apt-get -qq update 2>/dev/null; then
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends $packages >/dev/null
fi

packages=$(missing 3)
conda=$(command -v micromamba || command -v mamba || command -v conda)
if [ -n "$packages" ] && [ -n "$conda" ]; then
    if [ -d "$prefix/conda-meta" ]; then verb=install; else verb=create; fi
    "$conda" "$verb" --quiet --yes --prefix "$prefix" --override-channels -c conda-forge $packages
fi

# Only Debian's Prometheus has promtool. It is unpacked, as installing it would start a server.
if missing 1 | grep -qx promtool && has apt-get; then
    as_root apt-get -qq update 2>/dev/null
    scratch=$(mktemp -d)
    (cd "$scratch" && apt-get -qq download prometheus 2>/dev/null && dpkg -x ./*.deb . &&
        install -D usr/bin/promtool "$cache/debian/promtool")
    rm -r "$scratch"
fi

programs=$(missing 1)
if [ -n "$programs" ]; then
    echo "Not on PATH:" $programs >&2
    [ -z "$(missing 2)" ] || echo "  Debian's packages:" $(missing 2) >&2
    [ -z "$(missing 3)" ] || echo "  conda-forge's packages:" $(missing 3) >&2
    exit 1
fi
