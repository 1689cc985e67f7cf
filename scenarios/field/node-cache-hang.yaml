apiVersion: dnsdrill/v1
kind: Scenario
name: node-cache-hang
summary: One of a node's two caches hangs, and keeps its share of their port.
advice: >-
  Give each cache a liveness probe on a port of its own, with a short terminationGracePeriodSeconds. A process that hangs
  still accepts TCP connections, and does not react to SIGTERM.
usualDuration: 1m45s

# `dnsdrill explore` found this one, so it has no public report. CoreDNS stands in for node-cache, as the topology says.
params: {workers: 0}
cluster: {workers: $(workers)}
topology: hardened
requires: node-cache

probes:
  - {name: service, interval: 20ms}

steps:
  - id: hang
    signal: {pods: dns/cache, signal: STOP, count: 1, for: 50s}
  - waitFor: {dns: healthy}

slo:
  - {id: cache-replaced, maxLost: 15s}
  - {id: recovers, maxRecovery: {after: hang, within: 80s}}

otherTopologies:
  params: {workers: 2}

variants:
  no-liveness-probe:
    summary: Nothing ends the cache that hangs.
    setup:
      - patch:
          object: dns/cache
          json: [{op: remove, path: /spec/template/spec/containers/0/livenessProbe}]
          wait: true
    expect: {fail: [{slo: cache-replaced, outcome: timeout, cause: cacheFrozen}]}

  liveness-probe:
    summary: kubelet asks each cache every 2 s, and kills one that fails three times.
    default: true
