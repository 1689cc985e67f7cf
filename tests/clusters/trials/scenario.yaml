apiVersion: dnsdrill/v1
kind: Scenario
name: trials
summary: What a scenario requires is tried, and the run takes place only if it works.
steps: [{observe: 2s}]
slo: [{maxGap: 5s}]

variants:
  no-policies:
    requires: [network-policy]
  no-limits:
    requires: [memory-limits]
  policies:
    requires: [network-policy]
    setup:
      - run: {node: control-plane-1, script: enforce.sh}
