#!/bin/bash
# remove-image.sh NAME: with the name go the other references to the same content, which the container runtime has added.
set -e
images() { ctr --namespace k8s.io images "$@"; }
images list "name==\"$1\"" | tail -n +2 | while read -r _ _ digest _; do
    images list --quiet "target.digest==\"$digest\"" | xargs ctr --namespace k8s.io images remove --sync
done
