apiVersion: dnsdrill/v1
kind: Scenario
name: bad-corefile
summary: Somebody saves a Corefile that does not load. Nothing happens, until the pods are replaced.
link: https://github.com/coredns/coredns/issues/2339
advice: >-
  Make the ConfigMap immutable, and roll each Corefile out under a new name. A bad one then stalls its own rollout,
  and the old replicas come back on the old file.
usualDuration: 1m30s

# Nothing here is a stand-in. The report's second bug, a failed reload that also ends /health, is fixed in CoreDNS.
params:
  workers: 0
  edit: {corefile: {add: proxy . /etc/resolv.conf, mayBeBlocked: true}}
  mistake: $(edit)
cluster: {workers: $(workers)}

probes:
  - {name: uncached, ask: unique, interval: 20ms}

steps:
  - $(mistake)
  - observe: 5s
  - id: replaced
    delete: {pods: dns, force: true}
  - waitFor: {dns: healthy, timeout: 35s}

slo:
  - {id: quiet-at-first, maxGap: 2s, until: replaced}
  # Time enough for a pod to start and to pass its readiness probe.
  - {id: comes-back, maxRecovery: {after: replaced, within: 25s}}

otherTopologies:
  params: {workers: 2, mistake: $(edit)}

variants:
  edited-in-place:
    summary: The ConfigMap is edited. The running replicas refuse the file and go on, and new ones cannot start.
    params:
      mistake:
        - $(edit)
        # A change to a pod makes kubelet renew its files at once, not within a minute or so.
        - run: {node: control-plane-1, command: [kubectl, -n, kube-system, annotate, pods, -l, k8s-app=kube-dns, a=b]}
        - waitFor: {log: "reload failed.*Unknown directive 'proxy'"}
    setup:
      - corefile: {replace: reload, with: reload 2s, restart: true}
    expect: {fail: [{slo: comes-back, outcome: [timeout, rejected]}]}

  versioned:
    summary: The ConfigMap is immutable, so the edit is refused, and the bad file is rolled out in a second one.
    default: true
    params:
      mistake:
        - $(edit)
        - apply:
            objects:
              - apiVersion: v1
                kind: ConfigMap
                metadata: {name: coredns-2}
                data: {Corefile: ".:53 {\n    proxy . /etc/resolv.conf\n}\n"}
        - patch:
            object: dns/workload
            strategic: {spec: {template: {spec: {volumes: [{name: config-volume, configMap: {name: coredns-2}}]}}}}
        - waitFor: {log: "Unknown directive 'proxy'"}
    setup:
      - remedy: true
        patch: {object: dns/config, merge: {immutable: true}}
