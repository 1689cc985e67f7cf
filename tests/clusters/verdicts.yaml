apiVersion: dnsdrill/v1
kind: Scenario
name: verdicts
summary: Runs whose verdict hangs on who is a witness, and on evidence that a cluster removes.

variants:
  first-step-powers-off:
    summary: A node without a replica is off from the first step on. Then the replicas are replaced, with their logs.
    cluster: {workers: 1}
    setup:
      - patch:
          object: dns/workload
          merge: {spec: {template: {spec: {nodeSelector: {dnsdrill.io/node: control-plane-1}}}}}
          wait: true
    steps:
      - powerOff: {node: worker-1}
      - rolloutRestart: {object: dns/workload, wait: true}
      - waitFor: {log: lameduck, timeout: 5s}
      - assert: {log: lameduck}
      - id: power-on
        powerOn: {node: worker-1}
      - run: {node: worker-1, script: after-boot.sh}
    slo:
      - {id: up, maxGap: 2s, until: power-on}

  no-replica-left:
    probes:
      - {name: each, server: replicas}
    steps:
      - scale: {object: dns/workload, replicas: 0}
      - observe: 5s
    slo:
      - {id: up, maxGap: 1s}
    expect: {fail: [{slo: up, outcome: noreplica}]}
