apiVersion: dnsdrill/v1
kind: Scenario
name: reload-unready
summary: A harmless edit of the Corefile. Each replica goes into lameduck to reload it, and all turn unready at once.
link: https://github.com/coredns/coredns/issues/5471
advice: >-
  Keep lameduck shorter than the time in which the readiness probe gives up, or leave `reload` out and roll each Corefile
  out instead.
usualDuration: 1m30s

otherTopologies:
  skip: it reproduces a bug of old CoreDNS versions, such as 1.8.4

# Nothing here is a stand-in. The readiness probe gives up after 6 s, where kubeadm's takes 30 s.
params: {lameduck: 2s}
cluster: {coredns: 1.8.4}

setup:
  - corefile: {plugin: health, set: lameduck $(lameduck)}
  - corefile: {replace: reload, with: reload 2s}
  - patch:
      object: dns/workload
      strategic: {spec: {template: {spec: {containers: [{name: coredns, readinessProbe: {periodSeconds: 2}}]}}}}
      wait: true

probes:
  - {name: service, interval: 50ms}

steps:
  - corefile: {replace: ttl 30, with: ttl 31}
  # A change to a pod makes kubelet renew its files at once, not within a minute or so.
  - run: {node: control-plane-1, command: [kubectl, annotate, pods, --all, --namespace, kube-system, dnsdrill.io/touched=1]}
  - waitFor: {log: Reloading complete}
  - waitFor: {dns: healthy, timeout: 40s}

slo:
  - {id: stays-up, maxGap: 2s}

variants:
  slow-reload:
    summary: Lameduck is 22 s, as in the report.
    params: {lameduck: 22s}
    expect: {fail: [{slo: stays-up, outcome: [timeout, rejected], cause: noReadyEndpoint}]}

  quick-reload:
    summary: Lameduck is 2 s, and ends before the readiness probe gives up.
    default: true
