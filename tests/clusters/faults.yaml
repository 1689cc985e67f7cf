apiVersion: dnsdrill/v1
kind: Scenario
name: faults
summary: Every step that no built-in scenario has, with the effect that it must have on real queries.

variants:
  traffic:
    cluster: {workers: 1, edges: 1}
    setup:
      # No cache, so that a fault of the upstream shows at once.
      - corefile:
          text: |
            .:53 {
                health
                ready
                kubernetes cluster.local {
                    pods insecure
                }
                forward . /etc/resolv.conf {
                    max_fails 0
                }
            }
      - patch: {object: dns/workload, merge: {spec: {template: {spec: {nodeSelector: {dnsdrill.io/node: worker-1}}}}}}
      - waitFor: {rollout: dns/workload}
      - run: {node: edge-1, command: [iptables, -t, nat, -A, PREROUTING, -p, tcp, --dport, 20261, -j, DNAT, --to, "127.0.0.1:10261"]}
      - run: {node: control-plane-1, script: neighbour.sh}
    probes:
      - {name: service, nodes: [edge-1], interval: 20ms}
      - {name: tcp, nodes: [edge-1], interval: 100ms, client: tcp, ask: headless}
      - {name: external, nodes: [edge-1], interval: 100ms, ask: external, timeout: 2s}
      - {name: application, nodes: [edge-1], client: hickory, ask: external}
    steps:
      - id: rejected
        dropTraffic: {from: edge-1, to: {hosting: dns}, protocol: udp, port: 53, reject: true, for: 2s}
      - id: dropped
        dropTraffic: {from: [edge-1], to: [worker-1], protocol: udp, port: 53, for: 3s}
      - id: halved
        dropTraffic: {to: worker-1, protocol: udp, port: 53, percent: 50, for: 6s}
      - id: frozen
        signal: {pods: dns, signal: STOP, for: 4s}
      - id: upstream-fails
        upstream: {mode: servfail, for: 3s}
      - id: upstream-slow
        upstream: {mode: slow, delay: 400ms, for: 4s}
      - id: upstream-silent
        upstream: {mode: drop, for: 3s}
      - id: loaded
        load: {qps: 300, nodes: [worker-1], for: 1s}
      - id: no-api
        stopApiserver: {for: 2s}
      - waitFor: {dns: healthy}
    slo:
      - {id: rejected, maxGap: 1s, probes: service, from: rejected, until: dropped}
      - {id: dropped, maxGap: 2s, probes: service, from: dropped, until: halved}
      - {id: halved, minAvailability: 70, probes: service, from: halved, until: frozen}
      - {id: only-halved, minAvailability: 30, probes: service, from: halved, until: frozen}
      - {id: tcp-spared, maxFailures: 0, probes: tcp, until: frozen}
      - {id: frozen, maxGap: 2s, probes: [service, tcp], from: frozen, until: upstream-fails}
      - {id: upstream-fails, maxGap: 2s, probes: external, from: upstream-fails, until: upstream-slow}
      - {id: upstream-slow, maxLatency: {percentile: 50, within: 399ms}, probes: external, from: upstream-slow, until: upstream-silent}
      - {id: upstream-silent, maxGap: 2s, probes: external, from: upstream-silent, until: loaded}
      - {id: cluster-names-spared, maxGap: 1s, probes: service, from: upstream-fails}
      - {id: all-undone, maxGap: 1s, from: no-api}
    expect:
      fail:
        # The kernel limits the rate of ICMP errors, so most rejected queries time out.
        - {slo: rejected, outcome: [rejected, timeout]}
        - {slo: dropped, outcome: timeout}
        - {slo: halved, outcome: timeout}
        - {slo: frozen, outcome: timeout}
        - {slo: upstream-fails, outcome: servfail}
        - {slo: upstream-slow}
        - {slo: upstream-silent, outcome: timeout}

  nodes:
    cluster: {workers: 2}
    setup:
      - run: {command: [kubectl, cordon, control-plane-1, worker-2]}
      - rolloutRestart: {object: deploy/coredns}
      - waitFor: {rollout: dns/workload}
      - run: {command: [kubectl, uncordon, control-plane-1]}
      - apply:
          objects:
            - apiVersion: policy/v1
              kind: PodDisruptionBudget
              metadata: {name: coredns}
              spec: {maxUnavailable: 1, selector: {matchLabels: {k8s-app: kube-dns}}}
      - record: {create: brief}
    probes:
      - {name: service, interval: 50ms}
      - {name: fixed, nodes: [worker-2], interval: 100ms, client: udpFixedPort, ask: unique}
      - {name: brief, nodes: [worker-2], interval: 100ms, ask: {record: brief}}
    steps:
      - record: {delete: brief}
      - id: file
        nodeFile: {nodes: all, path: "/etc/a b/$(reboot)", content: "x'y\n"}
      - nodeFile: {nodes: worker-1, path: /kind/version, content: v0, for: 0s}
      - run: {node: worker-2, command: [grep, -qx, "x'y", "/etc/a b/$(reboot)"]}
      - heal: file
      - run: {node: worker-2, command: [test, -e, "/etc/a b/$(reboot)"], expectExit: 1}
      - run: {node: worker-1, command: [grep, -q, ^v1, /kind/version]}
      - assert: {pods: dns, node: worker-1, count: 2}
      - id: drained
        drain: {node: {hosting: dns}, for: 0s}
      - assert: {pods: dns, node: control-plane-1, count: 2}
      - assert: {object: node/worker-1, path: "{.spec.unschedulable}", equals: ""}
      # Two cuts overlap, and one is healed while its node is off. Then, whichever worker has the lower address, one
      # of the two rounds starts them in the order that would swap their addresses.
      - id: cut
        cutApiserver: {nodes: [worker-1]}
      - cutApiserver: {nodes: [worker-1, worker-2], for: 1s}
      # It must hold through every boot that follows.
      - nodeResolver: {nodes: worker-2, search: corp.test}
      - id: power
        powerOff: {node: worker-1}
      # The pod on the node that is off is left out. It comes before any boot, after which kube-proxy needs time to start.
      - signal: {pods: k8s-app=kube-proxy, signal: STOP, for: 0s}
      - heal: cut
      - reboot: {node: worker-2}
      - heal: power
      - powerOff: {node: worker-2}
      - reboot: {node: worker-1, for: 1s}
      - powerOn: {node: worker-2}
      - waitFor: {node: worker-2, ready: true}
      - waitFor: {dns: healthy}
      # The replicas share a node with the API server, and must still be cut off from it.
      - id: killed
        cutApiserver: {nodes: {hosting: dns}}
      - signal: {pods: k8s-app=kube-dns, signal: TERM, count: 1}
      - waitFor: {log: unsynced Kubernetes API}
      - heal: killed
      - run: {command: [sh, -c, "sleep 600 &"]}
      - scale: {object: dns/workload, replicas: 0}
      # The cut may have cost the controller manager its lease, and the unsynced replica still fails some queries.
      - waitFor: {rollout: dns/workload}
      - waitFor: {dns: failing}
      # Lameduck keeps the replicas answering for the first 5 s.
      - observe: 12s
    slo:
      - {id: budget-holds, maxGap: 1s, probes: service, until: power}
      - {id: deleted, maxPropagation: {after: file, within: 30s}, probes: brief, until: power}
      - {id: back, maxRecovery: {after: power, within: 2m}, until: killed}
      - {id: scaled-away, maxGap: 2s, from: killed}
    expect: {fail: [{slo: scaled-away, outcome: [rejected, timeout]}]}
