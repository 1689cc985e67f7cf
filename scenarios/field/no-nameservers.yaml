apiVersion: dnsdrill/v1
kind: Scenario
name: no-nameservers
summary: The nodes lose their name servers, as when a DHCP lease is not renewed. Later the DNS pods are replaced.
link: https://github.com/Azure/AKS/issues/3162
advice: >-
  Name the upstream resolvers in the Corefile. With `forward . /etc/resolv.conf`, a node without name servers takes the
  cluster's own names down too.
standIns: [The upstream resolver is dnsdrill's own.]
usualDuration: 1m15s

otherTopologies:
  skip: it tests one line of its own Corefile, which must forward to dnsdrill's upstream resolver

params: {cause: []}

probes:
  - {name: service, interval: 50ms}
  - {name: external, ask: external, interval: 50ms}

steps:
  - nodeResolver: {nameservers: []}
  - observe: 3s
  - id: replaced
    delete: {pods: dns}
  - $(cause)
  - waitFor: {dns: healthy, timeout: 30s}

slo:
  # A pod keeps the resolv.conf that it started with.
  - {id: quiet-at-first, maxLost: 1s, until: replaced}
  # Time enough for a pod to start and to pass its readiness probe.
  - {id: comes-back, maxRecovery: {after: replaced, within: 20s}}

variants:
  from-the-node:
    summary: CoreDNS forwards to the node's name servers, and does not start without one.
    params:
      cause: {waitFor: {log: no nameservers found}}
    expect: {fail: [{slo: comes-back, outcome: [timeout, rejected], cause: noReadyEndpoint}]}

  named-upstream:
    summary: The Corefile names the upstream resolver itself.
    default: true
    setup:
      - {remedy: true, corefile: {replace: /etc/resolv.conf, with: 198.51.100.53, restart: true}}
