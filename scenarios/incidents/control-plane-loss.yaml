apiVersion: dnsdrill/v1
kind: Scenario
name: control-plane-loss
summary: The first of three control planes loses power for good. kubeadm had put both CoreDNS replicas there.
link: https://github.com/kubernetes/kubeadm/issues/1931
advice: >-
  Spread the replicas once other nodes have joined: a shorter toleration only shortens the blackout. Even spread,
  the dead replica's share of the queries is lost until its node is declared dead.
usualDuration: 3m

# Nothing here is a stand-in: kubeadm, etcd, the load balancer, kube-proxy and CoreDNS are real.
params:
  # null leaves Kubernetes' own timings: 50s until a node counts as dead, then 5m until its pods are evicted.
  nodeGrace: null
  toleration: null
  outageLimit: 3m
  # How many replicas the failing node must hold.
  replicasLost: 1
  # While kubeadm init runs, its own node is the only one. Cordoning the others brings that moment back.
  uncordon: {run: {node: control-plane-1, command: [kubectl, uncordon, --selector, dnsdrill.io/node]}}
  loss:
    - assert: {pods: dns, node: control-plane-1, count: $(replicasLost)}
    - id: power-off
      powerOff: {node: control-plane-1}
  workers: 1

cluster:
  controlPlanes: 3
  workers: $(workers)
  nodeMonitorGracePeriod: $(nodeGrace)
  defaultToleration: $(toleration)

probes:
  - {name: service, nodes: [worker-1], interval: 20ms}

steps:
  - $(loss)
  - waitFor: {dns: healthy, timeout: 9m}
  # A replica may still be watching the API server that is gone.
  - conformance: {within: 90s}

# The time until the node is declared dead varies by tens of seconds, so the variants are told apart by their gaps.
slo:
  # One retry of a resolver, after its 5 s, must find a server.
  - {id: no-blackout, maxGap: 5s}
  # Over before anybody who was paged could have acted.
  - {id: heals-itself, maxGap: $(outageLimit)}

# A topology is installed once every node has joined, and that alone would spread it as `rebalanced` does. So its pods
# are placed anew while the nodes come back one after another.
otherTopologies:
  summary: Its pods are placed as in a cluster that grows from one node. Then a node that holds one loses power.
  params:
    workers: 2
    loss:
      # That node may run a probe, whose stream must have samples in the window before it ends.
      - observe: 2s
      - {id: power-off, powerOff: {node: {hosting: dns}}}
      # A cache that holds connections to the live replica can look healthy long before this.
      - waitFor: {node: {hosting: dns}, ready: false, timeout: 4m}
  setup:
    - run: {node: control-plane-1, command: [kubectl, cordon, --selector, dnsdrill.io/node!=control-plane-1]}
    - delete: {pods: dns}
    - observe: 10s
    - run: {node: control-plane-1, command: [kubectl, uncordon, worker-1]}
    - observe: 10s
    - $(uncordon)
    - waitFor: {rollout: dns/workload}
  probes:
    - {name: service, nodes: [worker-1, worker-2], interval: 20ms}
    # A node-local cache would hide the first 30 s of a blackout from the other.
    - {name: uncached, nodes: [worker-1, worker-2], interval: 50ms, ask: unique}

variants:
  stock:
    summary: The replicas are where kubeadm left them. DNS is gone until they are evicted.
    usualDuration: 8m
    params: {replicasLost: 2}
    expect:
      fail:
        - {slo: no-blackout, outcome: [timeout, rejected]}
        - {slo: heals-itself, outcome: [timeout, rejected]}

  short-toleration:
    summary: The same placement, but the replicas tolerate a dead node for 5 s instead of 5 minutes.
    usualDuration: 3m30s
    params: {replicasLost: 2}
    setup:
      - run: {node: control-plane-1, command: [kubectl, cordon, --selector, dnsdrill.io/node!=control-plane-1]}
      - remedy: true
        patch:
          object: dns/workload
          json:
            - op: add
              path: /spec/template/spec/tolerations/-
              value: {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
            - op: add
              path: /spec/template/spec/tolerations/-
              value: {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
      - waitFor: {rollout: dns/workload}
      - $(uncordon)
    expect: {fail: [{slo: no-blackout, outcome: [timeout, rejected]}]}

  rebalanced:
    summary: One replica is deleted after the other nodes have joined, and kubeadm's preferred anti-affinity moves it.
    default: true
    setup:
      - remedy: true
        delete: {pods: dns, count: 1}
      - waitFor: {rollout: dns/workload}

  required-anti-affinity:
    summary: No two replicas may share a node. The scenario anti-affinity-price shows what that costs.
    setup:
      # With two nodes to choose from, one replica is sure to be on the node that fails.
      - run:
          node: control-plane-1
          command: [kubectl, cordon, --selector, "dnsdrill.io/node notin (control-plane-1,control-plane-2)"]
      - remedy: true
        patch:
          object: dns/workload
          merge:
            spec:
              template:
                spec:
                  affinity:
                    podAntiAffinity:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {k8s-app: kube-dns}}}
      - waitFor: {rollout: dns/workload}
      - $(uncordon)

  daemonset:
    summary: One replica runs on each control plane.
    setup:
      - remedy: true
        apply: {file: "builtin:manifests/control-plane-daemonset.yaml"}
      - remedy: true
        delete: {object: deployment/coredns}
      - waitFor: {rollout: daemonset/coredns}
