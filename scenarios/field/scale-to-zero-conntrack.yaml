apiVersion: dnsdrill/v1
kind: Scenario
name: scale-to-zero-conntrack
summary: The DNS Service loses every endpoint and gets a new one, while a client keeps its source port.
link: https://github.com/kubernetes/kubernetes/issues/48370
advice: >-
  Keep kube-proxy current: it must flush a UDP flow that began while the Service had no endpoint, or the client stays
  in a black hole for as long as it keeps asking.
usualDuration: 1m

# A guard. The bug is fixed in every Kubernetes that dnsdrill runs, so there is no variant that fails.
params: {workers: 0}
cluster: {workers: $(workers)}

setup:
  - scale: {object: dns/workload, replicas: 1, wait: true}

probes:
  # It asks the Service itself, so that its flow meets kube-proxy's NAT also where pods have a cache on their node.
  - {name: fixed-port, server: service, client: udpFixedPort, interval: 20ms}
  - {name: service, interval: 20ms}
  - {name: uncached, ask: unique, interval: 20ms}

steps:
  - id: kill
    delete: {pods: dns, force: true}
  - waitFor: {rollout: dns/workload}
  - id: back
    waitFor: {dns: healthy, timeout: 40s}

slo:
  # Time enough for a pod to start and to pass its readiness probe.
  - {id: comes-back, maxRecovery: {after: kill, within: 25s}}
  # A flow that is stuck stays stuck, since each query renews its entry.
  - {id: flow-recovers, maxRecovery: {after: back, within: 10s}}

otherTopologies:
  params: {workers: 2}
  setup: []
