apiVersion: dnsdrill/v1
kind: Scenario
name: topologies
summary: Each way to name a topology gives a DNS that answers, and whose objects steps find by their roles.

probes:
  - {name: service, interval: 50ms}

slo:
  - {id: answers, maxGap: 2s}

variants:
  dump:
    topology: ../data/dump.json
    steps:
      - assert: {object: dns/config, path: .metadata.name, equals: corp-dns}
      - assert: {object: configmap/kube-proxy, path: ".data[?search(@, 'other.example')]", equals: ""}
      - id: frozen
        signal: {pods: dns, signal: STOP, for: 4s}
      - observe: 1s
    expect: {fail: [{slo: answers, outcome: timeout}]}

  kustomization:
    topology: ../data/kustomization
    steps:
      - assert: {object: dns/service, path: .spec.clusterIP, equals: 172.20.0.10}
      - corefile: {replace: pods insecure, with: pods disabled}
      - upgradeCoreDns: {to: v1.8.4}
      - waitFor: {rollout: dns/workload}
      - assert: {object: dns/workload, path: .metadata.name, equals: site-resolver}
      - assert: {object: dns/config, path: ".data[?search(@, 'pods insecure')]", equals: ""}

  chart:
    topology:
      helm: {chart: ../data/chart, release: names, namespace: naming, values: {replicas: 2, monitor: true}}
    steps:
      - run: {command: [helm, upgrade, names, ../data/chart, --reuse-values, --set, ttl=7]}
      - waitFor: {rollout: dns/workload}
      - assert: {object: dns/workload, path: .spec.template.metadata.annotations.ttl, equals: 7}
      - assert: {pods: dns, count: 2}
      - run: {command: [kubectl, -n, naming, get, servicemonitor, names]}

  corefile:
    cluster: {kindConfig: kind.conf}
    topology: [Corefile, node-local-cache]
    probes:
      - {name: cached, interval: 50ms}
      - {name: own-name, interval: 50ms, server: service, ask: {name: db.corp.test, expect: 192.0.2.7}}
    steps:
      - assert: {object: dns/service, path: .spec.clusterIP, equals: 10.245.0.10}
      - assert: {object: node/control-plane-1, path: .metadata.labels.site, equals: lab}
      - assert: {object: node/control-plane-1, path: .status.capacity.pods, equals: 77}
      - observe: 2s

  needs-registry:
    requires: [registry]
    steps: [{observe: 1s}]
