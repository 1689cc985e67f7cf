# What dnsdrill knows about CoreDNS versions. releases.rs explains each field.

chain: [
  1.1.3, 1.1.4,
  1.2.0, 1.2.1, 1.2.2, 1.2.3, 1.2.4, 1.2.5, 1.2.6,
  1.3.0, 1.3.1,
  1.4.0,
  1.5.0, 1.5.1, 1.5.2,
  1.6.0, 1.6.1, 1.6.2, 1.6.3, 1.6.4, 1.6.5, 1.6.6, 1.6.7, 1.6.8, 1.6.9,
  1.7.0, 1.7.1,
  1.8.0, 1.8.1, 1.8.2, 1.8.3, 1.8.4, 1.8.5, 1.8.6, 1.8.7,
  1.9.0, 1.9.1, 1.9.2, 1.9.3, 1.9.4,
  1.10.0, 1.10.1,
  1.11.0, 1.11.1, 1.11.2, 1.11.3, 1.11.4,
  1.12.0, 1.12.1, 1.12.2, 1.12.3, 1.12.4,
  1.13.0, 1.13.1, 1.13.2,
  1.14.0, 1.14.1, 1.14.2, 1.14.3, 1.14.4, 1.14.5, 1.14.6, 1.14.7,
]

tags_have_v_since: 1.7.1

# Applied from top to bottom.
rules:
  - since: 1.1.4
    change: {do: drop-option, plugin: proxy, option: protocol, with: https_google}
    why: the protocol is gone, so queries travel as plain DNS

  - since: 1.2.1
    change: {do: add-plugin, add: loop, beside: [forward, proxy]}
    why: a new default

  - since: 1.4.0
    change: {do: keep-first-argument, plugin: kubernetes, option: endpoint}
    why: only one endpoint is used
  - since: 1.4.0
    change: &split {do: split-stub-domains, plugin: forward, add: [loop, errors, cache 30]}
    why: &one-forward a server block takes one forward

  # proxy's options go first, while they can still be told from those of a forward.
  - since: 1.5.0
    change: {do: drop-option, plugin: proxy, option: fail_timeout}
    why: &not-in-forward forward replaces proxy and has no such option
  - since: 1.5.0
    change: {do: drop-option, plugin: proxy, option: spray}
    why: *not-in-forward
  - since: 1.5.0
    change: {do: drop-option, plugin: proxy, option: max_fails}
    why: &other-meaning forward replaces proxy and gives the option another meaning
  - since: 1.5.0
    change: {do: drop-option, plugin: proxy, option: health_check}
    why: *other-meaning
  - since: 1.5.0
    change: {do: drop-option, plugin: proxy, option: policy, with: least_conn}
    why: forward replaces proxy and has no such policy, so it picks upstreams at random
  - since: 1.5.0
    change: {do: replace-option, plugin: proxy, option: policy, with: first, by: policy sequential}
    why: &other-name forward replaces proxy and spells it so
  - since: 1.5.0
    change: {do: replace-option, plugin: proxy, option: protocol, with: force_tcp, by: force_tcp}
    why: *other-name
  - since: 1.5.0
    change: {do: drop-option, plugin: proxy, option: protocol, with: grpc}
    why: forward replaces proxy and sends plain DNS; use the grpc plugin if the upstream needs gRPC
  - since: 1.5.0
    change: {do: drop-option, plugin: proxy, option: protocol}
    why: *not-in-forward
  - since: 1.5.0
    change: {do: rename-plugin, plugin: proxy, to: forward}
    why: proxy is gone
  - since: 1.5.0
    change: *split
    why: *one-forward
  - since: 1.5.0
    change: {do: drop-option, plugin: kubernetes, option: upstream}
    why: &ignored ignored, and refused from 1.7.0
  - since: 1.5.0
    change: {do: add-plugin, add: ready, beside: [kubernetes]}
    why: a new default

  - since: 1.6.0
    change: {do: drop-option, plugin: kubernetes, option: resyncperiod}
    why: *ignored

  - since: 1.6.5
    change: {do: add-option, plugin: health, add: lameduck 5s}
    why: a new default

  - since: 1.7.0
    change: {do: add-option, plugin: forward, add: max_concurrent 1000}
    why: a new default

  - since: 1.8.0
    change: {do: option-to-plugin, plugin: kubernetes, option: transfer}
    why: zone transfers have a plugin of their own
