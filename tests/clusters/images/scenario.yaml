apiVersion: dnsdrill/v1
kind: Scenario
name: images
summary: The user's own build of CoreDNS answers, and not the node image's.
slo: [{maxGap: 5s}]

variants:
  binary:
    steps:
      - run: {node: control-plane-1, script: runs.sh, env: {CONTAINER: coredns, PROGRAM: /coredns, USER_ID: "65532"}}

  image:
    topology: ../../data/chart
    steps:
      - run: {node: control-plane-1, script: runs.sh, env: {CONTAINER: server, PROGRAM: /theirs, USER_ID: "0"}}
