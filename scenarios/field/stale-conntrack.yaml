apiVersion: dnsdrill/v1
kind: Scenario
name: stale-conntrack
summary: kube-proxy hangs while the DNS pods are replaced, and then restarts. A client keeps its source port throughout.
link: https://github.com/kubernetes/kubernetes/issues/125467
advice: >-
  Keep kube-proxy current: when it starts, it must remove the conntrack entries of replicas that went while it was away.
usualDuration: 1m

# A guard. Every Kubernetes that dnsdrill runs compares the conntrack table with the endpoints, so there is no variant
# that fails.
params: {workers: 0}
cluster: {workers: $(workers)}

probes:
  # It asks the Service itself, so that its flow meets kube-proxy's NAT also where pods have a cache on their node.
  - {name: fixed-port, server: service, client: udpFixedPort, interval: 20ms}
  - {name: service, interval: 20ms}
  - {name: uncached, ask: unique, interval: 20ms}

steps:
  - id: hang
    signal: {pods: k8s-app=kube-proxy, signal: STOP}
  - signal: {pods: dns, signal: STOP}
  - delete: {pods: dns, force: true}
  - waitFor: {rollout: dns/workload}
  - id: restart
    signal: {pods: k8s-app=kube-proxy, signal: KILL}
  - waitFor: {dns: healthy, timeout: 1m}

slo:
  # No pod is reached while kube-proxy hangs. This is time enough for new pods to get ready, and for it to restart.
  - {id: comes-back, maxRecovery: {after: hang, within: 40s}}
  # A flow that is stuck stays stuck, since each query renews its entry.
  - {id: flow-recovers, maxRecovery: {after: restart, within: 30s}}

otherTopologies:
  params: {workers: 2}
