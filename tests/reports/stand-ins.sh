#!/bin/bash
# Linked as `gh`, it stands in for GitHub, where only run 1 has an artifact. As `dnsdrill`, it stands in for the
# clusters: `scenario` copies a stored run, `explore` is a dry run, and all else is the real binary's.
set -euo pipefail

case "$(basename "$0") $1 ${2:-} ${3:-}" in
"gh run list "*) printf '2\n1\n' ;;
"gh run download 1") mkdir -p "${*: -1}" && cp -R "$STORED" "${*: -1}/shards" ;;
"gh release download "*)
    cd "$7"
    asset=dnsdrill-linux-$(uname -m)
    cp "$BINARY" "$asset"
    sha256sum "$asset" >"$asset.sha256"
    [[ $3 != *damaged ]] || echo >>"$asset"
    ;;
gh*) exit 1 ;;
"dnsdrill explore "*) exec "$BINARY" "$@" --dry-run ;;
"dnsdrill scenario edge-reboot "*) exit 3 ;;
"dnsdrill scenario "*)
    mkdir -p "$6"
    cp -R "$STORED/." "$6"
    sed -i "s/\"v1\.34\./\"v$4./" "$6"/*/*/history.json
    ;;
*) exec "$BINARY" "$@" ;;
esac
