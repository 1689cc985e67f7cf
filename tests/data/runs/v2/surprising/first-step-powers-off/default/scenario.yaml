apiVersion: dnsdrill/v1
kind: Scenario
name: first-step-powers-off
summary: A node without a replica loses power in the first step, and the other node is answered throughout. This must pass.
cluster:
  controlPlanes: 1
  workers: 1
  edges: 0
topology:
- builtin: kubeadm
setup:
- patch:
    object: dns/workload
    namespace: kube-system
    merge:
      spec:
        template:
          spec:
            nodeSelector:
              dnsdrill.io/node: control-plane-1
    wait: true
probes:
- name: service
  nodes: all
  ask: service
  server: resolvConf
  client: udp
  baseline: true
steps:
- powerOff:
    node: worker-1
- observe: 10s
slo:
- id: up
  maxGap: 2s
expect: pass
