#!/bin/bash
# Serves the API on port 8018 of this node, under the version 1.18.
set -euo pipefail
cat >/etc/haproxy/pose.cfg <<'END'
listen api
    mode http
    bind :8018
    timeout connect 5s
    timeout client 1h
    timeout server 1h
    http-request return content-type application/json string '{"major": "1", "minor": "18"}' if { path /version }
    server kubectl 127.0.0.1:8001
END
systemd-run kubectl --kubeconfig /etc/kubernetes/admin.conf proxy --accept-hosts '.*'
systemd-run haproxy -db -n 200 -f /etc/haproxy/pose.cfg
