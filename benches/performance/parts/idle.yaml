apiVersion: dnsdrill/v1
kind: Scenario
name: idle
summary: Nothing happens, so all but one second of the run is overhead.
cluster: {controlPlanes: 1, workers: 1}
steps:
  - observe: 1s
slo:
  - maxGap: 5s
