#!/bin/bash
# make.sh DIR: inside `dnsdrill sandbox`, writes DIR/coredns and DIR/image.tar. No other build of CoreDNS is at hand, so
# the node image's stands in for the user's, and the image's tag is made up.
set -euo pipefail
mkdir -p "$1"
on_node() { docker run --rm --network none --entrypoint sh "$DNSDRILL_NODE_IMAGE" -ec "$1"; }
on_node 'cat /opt/kubernetes/coredns' | install /dev/stdin "$1/coredns"
tar -c -C "$1" --transform s/coredns/theirs/ coredns |
    docker import --change 'ENTRYPOINT ["/theirs"]' - registry.example/vendor/coredns:1.11.1
docker save --output "$1/image.tar" registry.example/vendor/coredns:1.11.1
