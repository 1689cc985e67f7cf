apiVersion: dnsdrill/v1
kind: Scenario
name: snapshots
summary: One run leaves marks that nothing undoes, and another looks for them.
cluster: {workers: 0}
slo: [{maxGap: 10m}]
params: {linger: 0s}

variants:
  spoils:
    steps:
      - &look {run: {script: marks.sh}}
      - &look-on-node {run: {node: control-plane-1, script: node-marks.sh}}
      - run: {script: spoil.sh}
      - run: {node: control-plane-1, script: spoil-node.sh}
      # Each exits with the number of marks that it sees.
      - run: {script: marks.sh, expectExit: 5}
      - run: {node: control-plane-1, script: node-marks.sh, expectExit: 6}
      - observe: $(linger)

  inspects:
    steps: [*look, *look-on-node]

  several-control-planes:
    cluster: {controlPlanes: 3}
    steps:
      - assert: {pods: dns, node: control-plane-1, count: 2}
      - run: {node: control-plane-1, script: leads.sh}

  asks-for-a-new-one:
    cluster: {fresh: true}
    steps: [*look]
