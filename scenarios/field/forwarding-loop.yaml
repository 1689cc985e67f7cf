apiVersion: dnsdrill/v1
kind: Scenario
name: forwarding-loop
summary: The nodes' resolv.conf comes to name systemd-resolved's stub, which in a DNS pod is CoreDNS itself.
link: https://github.com/coredns/coredns/issues/2087
advice: >-
  Point kubelet's resolvConf at /run/systemd/resolve/resolv.conf, or name the upstream resolvers in the Corefile.
standIns: [The upstream resolver is dnsdrill's own.]
usualDuration: 1m15s

otherTopologies:
  skip: it tests one line of its own Corefile, which must forward to dnsdrill's upstream resolver

params: {cause: []}

probes:
  - {name: service, interval: 50ms}
  - {name: external, ask: external, interval: 50ms}

steps:
  - nodeResolver: {nameservers: 127.0.0.53}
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
  to-itself:
    summary: CoreDNS forwards to that address, finds the loop, and exits.
    params:
      cause: {waitFor: {log: "plugin/loop: Loop"}}
    expect: {fail: [{slo: comes-back, outcome: [timeout, rejected], cause: noReadyEndpoint}]}

  named-upstream:
    summary: The Corefile names the upstream resolver itself.
    default: true
    setup:
      - {remedy: true, corefile: {replace: /etc/resolv.conf, with: 198.51.100.53, restart: true}}
