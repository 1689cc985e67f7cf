apiVersion: dnsdrill/v1
kind: Scenario
name: tolerates-dead-node
summary: The node with both replicas dies. Another node is free, but the pods tolerate every taint for ever.
link: https://github.com/rancher/rancher/issues/26190
advice: >-
  Give a toleration of NoExecute a `tolerationSeconds`, or a key. `operator: Exists` alone also tolerates a dead node, and
  such a pod is never replaced.
usualDuration: 2m

otherTopologies:
  skip: it tests a toleration of its own; control-plane-loss tests yours

# Nothing here is a stand-in. The node is declared dead sooner than by default.
params:
  toleration: {effect: NoExecute, operator: Exists}
cluster: {workers: 1, nodeMonitorGracePeriod: 20s}

setup:
  - patch: {object: node/control-plane-1, merge: {spec: {unschedulable: true}}}
  - patch:
      object: dns/workload
      json: [{op: add, path: /spec/template/spec/tolerations/-, value: $(toleration)}]
      wait: true
  - patch: {object: node/control-plane-1, merge: {spec: {unschedulable: null}}}
  - assert: {pods: dns, node: worker-1, count: 2}

probes:
  - {name: service, interval: 50ms, nodes: [control-plane-1]}

steps:
  - id: power-off
    powerOff: {node: worker-1}
  - waitFor: {dns: healthy, timeout: 70s}

slo:
  # Time enough to declare the node dead, and to start a pod elsewhere.
  - {id: heals-itself, maxRecovery: {after: power-off, within: 55s}}

variants:
  for-ever:
    summary: The toleration has no limit.
    expect: {fail: [{slo: heals-itself, outcome: [timeout, rejected], cause: nodeLost}]}

  limited:
    summary: It lasts for 5 s.
    default: true
    params:
      toleration: {effect: NoExecute, operator: Exists, tolerationSeconds: 5}
