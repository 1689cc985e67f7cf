apiVersion: dnsdrill/v1
kind: Scenario
name: negative-cache
summary: A Service is deleted and made again, while a client keeps asking for it.
link: https://github.com/kubernetes/kubernetes/issues/71308
advice: >-
  Cache the absence of a cluster name for 5 s at most, with `denial 9984 5` in the cache plugin. A new Service is hidden
  for as long as its NXDOMAIN is kept.
usualDuration: 1m

# Nothing here is a stand-in.
params:
  workers: 0
  deletion:
    - record: {create: shop}
    - record: {delete: shop}
cluster: {workers: $(workers)}

probes:
  - {name: service, interval: 50ms, nodes: [control-plane-1]}
  - {name: shop, ask: {record: shop}, interval: 50ms, nodes: [control-plane-1]}

steps:
  - id: recreated
    record: {create: shop}
  - waitFor: {dns: healthy, timeout: 1m}

slo:
  # An NXDOMAIN within its TTL is no failure, so only its age can be judged.
  - {id: shows-soon, maxPropagation: {after: recreated, within: 10s}, probes: shop}
  # So it is the old answer that breaks the other, and no outage.
  - {id: no-outage, maxLost: 1s}

otherTopologies:
  params: {workers: 2}
  setup: $(deletion)

variants:
  cached-denial:
    summary: NXDOMAIN is kept for 30 s, as in the report, and by kubeadm until it turned the cache off for cluster names.
    setup:
      - corefile: {plugin: cache, unset: disable, restart: true}
      - $(deletion)
    expect: {fail: [{slo: shows-soon}]}

  short-denial:
    summary: It is kept for 5 s.
    default: true
    setup:
      - corefile: {plugin: cache, unset: disable, set: denial 9984 5, restart: true}
      - $(deletion)
