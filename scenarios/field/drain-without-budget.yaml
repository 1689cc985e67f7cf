apiVersion: dnsdrill/v1
kind: Scenario
name: drain-without-budget
summary: Nodes are drained for patching one after the other, faster than they come back.
link: https://github.com/aws/containers-roadmap/issues/1028
advice: >-
  Run two replicas or more under a PodDisruptionBudget with maxUnavailable: 1. The drain then waits at the last replica.
usualDuration: 2m

# Nothing here is a stand-in. No node is really patched: it stays cordoned for as long.
params: {workers: 1, patching: 35s}
cluster: {workers: $(workers)}

probes:
  - {name: uncached, ask: unique, interval: 20ms, nodes: [worker-1]}

steps:
  - drain: {nodes: all, timeout: 10s, mayBeBlocked: true, for: $(patching)}
  - id: nodes-back
    waitFor: {dns: healthy}

slo:
  # One retry of a resolver, after its 5 s, must find a server.
  - {id: no-blackout, maxGap: 5s}
  - {id: recovers, maxRecovery: {after: nodes-back, within: 1m}}

otherTopologies:
  params: {workers: 2}

variants:
  no-budget:
    summary: Nothing stops the eviction of the last replica.
    expect: {fail: [{slo: no-blackout, outcome: [timeout, rejected]}]}

  budget:
    summary: A disruption budget lets only one replica be away.
    default: true
    setup:
      - remedy: true
        apply:
          objects:
            - apiVersion: policy/v1
              kind: PodDisruptionBudget
              metadata: {name: coredns}
              spec: {maxUnavailable: 1, selector: {matchLabels: {k8s-app: kube-dns}}}
