apiVersion: dnsdrill/v1
kind: Scenario
name: bad-luck
summary: DNS is well throughout, and the limit is so wide that any hole would fit. What goes wrong is the harness.
cluster: {workers: 0}
slo: [{maxGap: 10m}]
steps: [{observe: 1s}]

variants:
  # The test ends these two.
  probes-and-keys:
    probes: [{name: killed}, {name: frozen}, {name: spared}]
    steps:
      - run: {command: [kubectl, config, view, --raw]}
      - run: {node: control-plane-1, command: [cat, /etc/kubernetes/pki/ca.key]}
      - signal: {pods: dnsdrill.io/streams=probe-killed, signal: KILL}
      - signal: {pods: dnsdrill.io/streams=probe-frozen, signal: STOP, for: 5s}
      - waitFor: {dns: healthy, timeout: 2m}
      - observe: 10m

  in-a-fault:
    steps:
      - run: {command: [sleep, "600"], background: true}
      - upstream: {mode: drop, for: 10m}

  short:
    steps:
      - observe: 1s
      - reboot: {node: control-plane-1, for: 2s}
      - waitFor: {dns: healthy, timeout: 2m}

  probes-stay-down:
    probes: [{name: frozen}, {name: diskless}]
    steps:
      - signal: {pods: dnsdrill.io/streams=probe-frozen, signal: STOP}
      # A limit on the size of its files stands in for a full disk on the node.
      - run:
          node: control-plane-1
          command: [bash, -c, 'prlimit --fsize=1 --pid "$(pgrep -f "agent recor[d].*diskless")"']
      - observe: 6s

  fault-does-nothing:
    steps:
      - run: {node: control-plane-1, command: [ln, -sf, /bin/true, /usr/local/sbin/dnsdrill-network]}
      - cutApiserver: {nodes: all, for: 5s}

  api-hangs:
    steps:
      - signal: {pods: component=kube-apiserver, signal: STOP}
      - assert: {pods: dns, count: 2}

  visitors-from-elsewhere:
    steps:
      - run: {script: visitors.sh}

  starved:
    probes: [{name: udp}, {name: tcp, client: tcp}, {name: glibc, client: glibc}]
    slo: [{maxGap: 250ms}, {maxDisruption: 1s}, {minAvailability: 99.9}]
    steps:
      - run:
          node: control-plane-1
          command:
            - bash
            - -c
            - for _ in $(seq $(($(nproc) * 32))); do timeout 30 sh -c 'while true; do true; done' & done; wait
      - observe: 6s
