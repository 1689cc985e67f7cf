#!/bin/bash
# lend-image.sh NAME MARK: imports the archive on standard input and gives it the name MARK too, unless the node has NAME.
set -e
images() { ctr --namespace k8s.io images "$@"; }
[[ -z $(images list --quiet "name==\"$1\"") ]] || exit 0
images import -
images tag -- "$1" "$2"
