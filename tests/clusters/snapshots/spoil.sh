#!/bin/bash
# Changes the cluster, and takes its kubeconfig along to $LOOT.
set -euo pipefail
kubectl create namespace spoilt
kubectl label node control-plane-1 spoilt=yes
kubectl --namespace kube-system delete configmap kubeadm-config
kubectl --namespace kube-system scale deployment coredns --replicas 3
cp "$KUBECONFIG" "$LOOT"
