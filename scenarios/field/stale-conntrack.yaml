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
  - {name: fixed-port, ask: unique, client: udpFixedPort, interval: 20ms}
  - {name: fresh-ports, ask: unique, interval: 20ms}

steps:
  - signal: {pods: k8s-app=kube-proxy, signal: STOP}
  - signal: {pods: dns, signal: STOP}
  - delete: {pods: dns, force: true}
  - waitFor: {rollout: dns/workload}
  - id: restart
    signal: {pods: k8s-app=kube-proxy, signal: KILL}
  - waitFor: {dns: healthy, timeout: 1m}

slo:
  # A flow that is stuck stays stuck, since each query renews its entry.
  - {id: flow-recovers, maxRecovery: {after: restart, within: 30s}}

otherTopologies:
  params: {workers: 2}
