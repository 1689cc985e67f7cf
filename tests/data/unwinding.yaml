apiVersion: dnsdrill/v1
kind: Scenario
name: unwinding
summary: Runs that end early, with much to undo. The fake provider and real clusters must both undo it as unwinding.json says.
cluster: {workers: 1}
slo: [{maxGap: 10m, nodes: [control-plane-1]}]

setup:
  - apply:
      objects:
        - apiVersion: policy/v1
          kind: PodDisruptionBudget
          metadata: {name: coredns}
          spec: {maxUnavailable: 0, selector: {matchLabels: {k8s-app: kube-dns}}}

params:
  damage:
    - record: {create: moved}
    - record: {move: moved}
    - patch: {object: configmap/coredns, merge: {data: {extra: text}}}
    - delete: {object: configmap/kubeadm-config}
    - scale: {object: deployment/coredns, replicas: 3}
    - nodeFile: {nodes: all, path: /etc/issue, content: replaced}
    - cutApiserver: {nodes: worker-1}
    - powerOff: {node: worker-1}

variants:
  drain-times-out:
    steps:
      - $(damage)
      - drain: {node: control-plane-1, timeout: 2s}

  # The test interrupts its last step.
  interrupted:
    steps:
      - $(damage)
      - cutApiserver: {nodes: control-plane-1, for: 10m}
