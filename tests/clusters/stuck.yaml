apiVersion: dnsdrill/v1
kind: Scenario
name: stuck
summary: A new Corefile crashes the new pods, and an old one keeps answering.
slo: [{maxGap: 5s}]

variants:
  misspelt:
    steps:
      - corefile: {add: cahce 30}
      - rolloutRestart: {object: dns/workload}
      - waitFor: {rollout: dns/workload}

  too-new-for-the-stand-in:
    steps:
      - corefile: {plugin: cache, set: serve_stale 1h verify, restart: true}
