#!/bin/bash
# Fails unless this node leads in everything, its DNS pods watch its own API server, and nothing keeps it from the others.
set -euxo pipefail
for lease in kube-controller-manager kube-scheduler; do
    [[ $(kubectl --namespace kube-system get lease "$lease" --output 'jsonpath={.spec.holderIdentity}') == "${HOSTNAME}_"* ]]
done
dnsdrill-snapshot etcd status <<<'{}' | jq --exit-status '.leader == .header.member_id'
own=$(kubectl get node control-plane-1 --output 'jsonpath={.status.addresses[0].address}')
for pod in $(kubectl --namespace kube-system get pods --selector k8s-app=kube-dns --output 'jsonpath={..podIP}'); do
    servers=$(conntrack --dump --proto tcp --state ESTABLISHED --src "$pod" --dport 443 | sed 's/.* src=\([^ ]*\).*/\1/' | sort -u)
    [[ $servers == "$own" ]]
done
[[ $(iptables-save) != *"-A DNSDRILL-REJECT"* ]]
