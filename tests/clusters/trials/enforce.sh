#!/bin/bash
# On a node: stands in for a pod network that enforces policies. While there is one, no pod's query leaves the node.
# Like kindnet, it works only under the node's own name.
set -eu
enforce() {
    export KUBECONFIG=/etc/kubernetes/admin.conf
    for _ in $(seq 240); do
        [[ -z $(kubectl get networkpolicies --all-namespaces --output name) ]] || break
        sleep 0.5
    done
    kubectl get node "$(hostname)"
    iptables -t raw -I PREROUTING -s 10.244.0.0/16 -d 10.213.0.0/16 -p udp --dport 53 -j DROP
}
systemd-run --unit enforce bash -ec "$(declare -f enforce); enforce"
