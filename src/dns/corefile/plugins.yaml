# What a stock CoreDNS accepts. releases.rs explains each field, and releases.yaml says when options were introduced.

completeUntil: 1.11.4

always: [
  auto, autopath, bind, cache, chaos, debug, dnssec, dnstap, erratic, errors, etcd, file, forward, health, hosts,
  kubernetes, loadbalance, log, nsid, "on", pprof, prometheus, reload, rewrite, root, route53, secondary, template, tls,
  trace, whoami,
]

# Where the first release is not certain, `since` is left out rather than guessed.
sometimes:
  - {plugin: loop, since: 1.2.1}
  - {plugin: k8s_external, since: 1.3.0}
  - {plugin: ready, since: 1.5.0}
  - {plugin: transfer, since: 1.8.0}
  - {plugin: header, since: 1.8.5}
  - {plugin: geoip, since: 1.8.5}
  - {plugin: view, since: 1.10.0}
  - {plugin: multisocket, since: 1.12.0}
  - {plugin: proxyproto, since: 1.14.3}
  - {plugin: shed, since: 1.14.7}
  - {plugin: proxy, removed: 1.5.0}
  - {plugin: federation, removed: 1.7.0}
  - {plugin: kubernetes, option: upstream, removed: 1.7.0}
  - {plugin: kubernetes, option: resyncperiod, removed: 1.7.0}
  - {plugin: kubernetes, option: transfer, removed: 1.8.0}
  - {plugin: acl}
  - {plugin: any}
  - {plugin: azure}
  - {plugin: bufsize}
  - {plugin: cancel}
  - {plugin: clouddns}
  - {plugin: dns64}
  - {plugin: grpc}
  - {plugin: local}
  - {plugin: metadata}
  - {plugin: minimal}
  - {plugin: sign}
  - {plugin: timeouts}
  - {plugin: tsig}

once: [hosts, kubernetes]

options:
  cache: [success, denial, prefetch]
  forward: [except, expire, force_tcp, health_check, max_fails, policy, tls, tls_servername]
  health: [lameduck]
  kubernetes: [
    endpoint, endpoint_pod_names, fallthrough, ignore, kubeconfig, labels, namespace_labels, namespaces, noendpoints,
    pods, tls, ttl,
  ]
