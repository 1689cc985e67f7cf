#!/bin/bash
# Two namespaces stand in for the watches of another machine. Both heartbeats are old, and one then comes after all.
set -euo pipefail

beat() { kubectl annotate --overwrite namespace "$1" "dnsdrill.io/alive-at=$2" 'dnsdrill.io/owner=elsewhere 1 1'; }
for name in late dead; do
    kubectl create namespace "$name"
    kubectl label namespace "$name" dnsdrill.io/guest=watch
    beat "$name" 1
done

"$DNSDRILL" clean --context "$(kubectl config current-context)" &
sleep 15
beat late 2
wait $!
[[ $(kubectl get namespaces --selector dnsdrill.io/guest --output name) == namespace/late ]]
