apiVersion: dnsdrill/v1
kind: Scenario
name: nobody-asks
summary: No probe asks for the record whose propagation is judged. This must not pass.
cluster:
  controlPlanes: 1
  workers: 0
  edges: 0
topology:
- builtin: kubeadm
probes:
- name: service
  nodes: all
  ask: service
  server: resolvConf
  client: udp
  baseline: true
steps:
- id: made
  record:
    create: shop
- observe: 5s
slo:
- id: soon
  maxPropagation:
    after: made
    within: 1s
expect: pass
