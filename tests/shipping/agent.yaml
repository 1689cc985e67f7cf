apiVersion: dnsdrill/v1
kind: Scenario
name: agent-image
summary: The agent works wherever it runs, which is in a pod, on a node and as the upstream resolver.
probes:
  - {name: service}
  - {name: external, ask: external, client: glibc}
steps:
  - run: {node: control-plane-1, command: [test, -e, /opt/dnsdrill/from-the-image]}
  - upstream: {mode: slow, delay: 20ms, for: 3s}
slo:
  - {minAvailability: 90}
