#!/bin/bash
# Exits with the number of spoil-node.sh's marks.
set -euo pipefail
marks=0
for file in /etc/kubernetes/spoilt /var/lib/etcd/spoilt /usr/local/bin/spoilt; do
    [[ ! -e $file ]] || ((++marks))
done
[[ $(iptables-save) != *192.0.2.99* ]] || ((++marks))
[[ $(</proc/sys/net/ipv4/ip_default_ttl) == 64 ]] || ((++marks))
[[ $(ctr --namespace k8s.io images list --quiet) != *spoilt* ]] || ((++marks))
exit "$marks"
