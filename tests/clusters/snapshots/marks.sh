#!/bin/bash
# Exits with the number of spoil.sh's marks.
set -euo pipefail
kubectl get namespace default || exit 100
marks=0
[[ ! $(kubectl get namespace spoilt --ignore-not-found) ]] || ((++marks))
[[ ! $(kubectl get nodes --selector spoilt --output name) ]] || ((++marks))
[[ $(kubectl --namespace kube-system get configmap kubeadm-config --ignore-not-found) ]] || ((++marks))
[[ $(kubectl --namespace kube-system get deployment coredns --output 'jsonpath={.spec.replicas}') == 2 ]] || ((++marks))
! kubectl --kubeconfig "$LOOT" --namespace kube-system get secrets || ((++marks))
exit "$marks"
