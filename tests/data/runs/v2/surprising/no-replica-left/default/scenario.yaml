apiVersion: dnsdrill/v1
kind: Scenario
name: no-replica-left
summary: Every replica is gone for the whole window. This must not pass.
cluster:
  controlPlanes: 1
  workers: 0
  edges: 0
topology:
- builtin: kubeadm
probes:
- name: each
  nodes: all
  ask: service
  server: replicas
  client: udp
  baseline: true
steps:
- scale:
    object: dns/workload
    namespace: kube-system
    replicas: 0
- observe: 20s
slo:
- id: up
  maxGap: 1s
expect: pass
