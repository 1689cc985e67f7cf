apiVersion: dnsdrill/v1
kind: Scenario
name: anti-affinity-price
summary: Required anti-affinity on a single node. DNS works, but the second replica stays Pending for good.
link: https://github.com/kubernetes/kubeadm/issues/1931
advice: Require anti-affinity only where there will always be as many nodes as replicas.
usualDuration: 1m
# Nothing here is a stand-in.

otherTopologies:
  skip: it puts its own anti-affinity rule on kubeadm's Deployment, and would show only that rule's price

setup:
  # From no replica to two, as in a new cluster.
  - scale: {object: dns/workload, replicas: 0, wait: true}
  - patch:
      object: dns/workload
      merge:
        spec:
          replicas: 2
          template:
            spec:
              affinity:
                podAntiAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {k8s-app: kube-dns}}}

steps:
  - observe: 5s
  - assert: {event: FailedScheduling, message: anti-affinity}
  - assert: {pods: dns, count: 2}
  - assert: {pods: dns, node: control-plane-1, count: 1}
  - conformance: {}

slo:
  - {id: no-outage, maxGap: 1s}
  - {id: little-lost, maxLost: 1s}
