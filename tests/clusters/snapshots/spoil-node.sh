#!/bin/bash
# Changes a node, both where a snapshot is taken from and elsewhere.
set -euo pipefail
touch /etc/kubernetes/spoilt /var/lib/etcd/spoilt /usr/local/bin/spoilt
echo 'filter -A DNSDRILL-REJECT -d 192.0.2.99 -j DROP' >/etc/dnsdrill/rules/spoilt
dnsdrill-network
echo 77 >/proc/sys/net/ipv4/ip_default_ttl
ctr --namespace k8s.io images tag dnsdrill.local/agent:empty dnsdrill.local/spoilt:1
