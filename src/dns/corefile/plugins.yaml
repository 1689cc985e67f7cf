# What a stock CoreDNS accepts, by the source of each release. load/grammar.rs explains each field, and load/pattern.rs
# the forms of arguments. A plugin without `args` is known by its name alone.

plugins:
  acl:
    since: 1.6.4
    args: "[WORD...]"
    anyCase: true
    options:
      allow: &policy "[~type TYPE... | ~net NETWORK... | ~type|~net [TYPE|NETWORK...] * [WORD...]]..."
      block: *policy
      filter: "[~type TYPE... | ~net NETWORK... | ~type|~net [TYPE|NETWORK...] * [WORD...]]...; since 1.8.2"
      drop: "[~type TYPE... | ~net NETWORK... | ~type|~net [TYPE|NETWORK...] * [WORD...]]...; since 1.10.1"
  any: {since: 1.5.1}
  auto:
    args: "[WORD...]"
    options:
      directory: |
        WORD [WORD [WORD]]
        WORD WORD WORD WORD; until 1.5.0
      reload: DURATION(0s..) [WORD...]
      upstream: "[WORD...]"
      no_reload: -; until 1.5.0
      transfer: WORD...; until 1.8.0
  autopath: {args: "[WORD...] @PLUGIN|FILE"}
  azure: {since: 1.6.2}
  bind:
    args: |
      IP...
      IP|INTERFACE...; since 1.8.4
    options: {except: IP|INTERFACE...; since 1.8.4}
  bufsize: {since: 1.6.6, args: "[INTEGER(512..4096)]", uses: first}
  cache:
    args: "[INTEGER(1..)|ZONE [WORD...]]"
    uses: once
    options:
      success: &capacity INTEGER [INTEGER(1..) [INTEGER(0..) [WORD...]]]
      denial: *capacity
      prefetch: INTEGER(0..) [DURATION [PERCENT(10..90)]]
      serve_stale: |
        [DURATION(0s..)]; since 1.6.6
        DURATION(0s..) ~immediate|~verify; since 1.9.2
        DURATION(0s..) ~verify DURATION(0s..); since 1.14.4
        DURATION(0s..) ~immediate|~verify DURATION(0s..) [DURATION(0s..) [DURATION(0s..5m)]]; since 1.14.7
      serve_stale_policy: ~prefer_positive; since 1.14.7
      servfail: DURATION(0s..5m); since 1.9.4
      disable: success|denial [WORD...]; since 1.9.4
      keepttl: -; since 1.10.1
  cancel: {since: 1.5.0, args: "[DURATION(1ns..)]"}
  chaos: {}
  clouddns: {since: 1.6.3}
  debug: {args: -; reads 1}
  dns64: {since: 1.7.0}
  dnssec: {uses: once}
  dnstap: {}
  erratic: {}
  errors:
    args: "[stdout]"
    uses: once
    options:
      consolidate: |
        DURATION REGEX; since 1.2.6
        DURATION REGEX debug|info|warning|error; since 1.8.5
        DURATION REGEX [debug|info|warning|error] show_first...; since 1.14.0
      stacktrace: -; reads 0; since 1.9.3
  etcd: {}
  federation: {until: 1.7.0}
  file:
    args: WORD...
    options:
      reload: DURATION [WORD...]
      upstream: "[WORD...]"
      no_reload: -; until 1.5.0
      transfer: WORD...; until 1.8.0
      fallthrough: "[WORD...]; since 1.12.2"
      reload_by_mtime: -; reads 0; since 1.14.4
  forward:
    args: |
      NAME UPSTREAM...
      NAME UPSTREAM|HOST...; since 1.14.4
      NAME UPSTREAM|HOST|HTTPS...; since 1.14.5
    onceUntil: 1.9.4
    options:
      except: WORD...
      expire: DURATION(0s..); reads 1
      force_tcp: -; reads 1
      health_check: |
        DURATION(0s..)
        DURATION(0s..) no_rec...; since 1.6.8
        DURATION(0s..) [no_rec | domain NAME]...; since 1.9.2
      max_fails: INTEGER(0..); reads 1
      policy: random|round_robin|sequential; reads 1
      tls: "[FILE [FILE [FILE]]]"
      tls_servername: WORD; reads 1
      prefer_udp: -; reads 1; since 1.2.0
      max_concurrent: INTEGER(0..); reads 1; since 1.6.8
      next: ~RCODE...; since 1.11.4
      failfast_all_unhealthy_upstreams: -; since 1.12.1
      failover: ~RCODE...; since 1.13.0
      max_connect_attempts: INTEGER(0..); reads 1; since 1.13.2
      max_idle_conns: INTEGER(0..); reads 1; since 1.14.1
      max_age: DURATION(0s..); reads 1; since 1.14.3
      next_on_nodata: -; reads 1; since 1.14.4
      resolver: PEER...; since 1.14.4
      read_timeout: DURATION(1ns..); reads 1; since 1.14.5
      doh_method: ~get|~post; reads 1; since 1.14.5
      source_address: IP; reads 1; since 1.14.6
  geoip: {since: 1.8.5}
  grpc: {since: 1.5.0, uses: once}
  grpc_server: {since: 1.14.0}
  header:
    since: 1.8.5
    args: "[WORD...]"
    uses: first
    anyCase: true
    needs: [query, response, set, clear]
    options:
      query: &flags ~set|~clear ~aa|~ra|~rd...; since 1.9.4
      response: *flags
      set: &old-flags ~aa|~ra|~rd...; until 1.12.4
      clear: *old-flags
  health:
    args: "[LISTENER]"
    options: {lameduck: DURATION}
  hosts:
    args: "[WORD...]"
    uses: once
    others: {takenUntil: fallthrough}
    options:
      fallthrough: "[WORD...]"
      no_reverse: -; reads 0
      reload: DURATION(0s..)
      ttl: INTEGER(1..65535) [WORD...]
      fallthrough_unsupported: "[WORD...]"
  https: {since: 1.14.0}
  https3: {since: 1.14.0}
  k8s_external:
    since: 1.3.0
    args: "[WORD...]"
    beside: {plugin: kubernetes, since: 1.11.0}
    options:
      apex: WORD...
      ttl: &ttl INTEGER(0..3600) [WORD...]
      headless: -; reads 0; since 1.9.4
      fallthrough: "[WORD...]; since 1.11.0"
  kubernetes:
    args: "[WORD...]"
    uses: once
    needsForwardZone: true
    excludes: [namespaces, namespace_labels]
    options:
      endpoint: WORD...
      endpoint_pod_names: "-"
      fallthrough: "[WORD...]"
      ignore: "[empty_service [WORD...]]"
      labels: WORD...
      namespaces: WORD...
      noendpoints: "-"
      pods: disabled|insecure|verified
      tls: WORD WORD WORD
      ttl: *ttl
      resyncperiod: "[WORD...]; until 1.7.0"
      upstream: "[WORD...]; until 1.7.0"
      transfer: WORD...; until 1.8.0
      kubeconfig: WORD [WORD]; since 1.2.3
      namespace_labels: WORD...; since 1.5.0
      multicluster: "[WORD...]; since 1.12.2"
      startup_timeout: DURATION [WORD...]; since 1.12.3
      apiserver_burst: &count INTEGER(0..); since 1.14.0
      apiserver_max_inflight: *count
      apiserver_qps: WORD; since 1.14.0
      zonal: -; since 1.14.7
  loadbalance:
    args: |
      [round_robin]
      weighted WORD; since 1.10.1
    restIgnoredUntil: 1.12.4
    options: {prefer: "[CIDR...]", reload: DURATION}
  local: {since: 1.8.1}
  log:
    args: "[WORD...]"
    options: {class: all|success|denial|error...}
  loop: {since: 1.2.1, args: -; reads 1, uses: once}
  metadata: {since: 1.2.0, args: "[WORD...]", uses: once, options: {}}
  minimal: {since: 1.8.4, args: -; reads 1, uses: first}
  multisocket: {since: 1.12.0, args: "[INTEGER(1..)]", uses: once}
  nomad: {since: 1.13.0}
  nsid: {args: "[WORD...]", uses: once}
  "on": {}
  pprof:
    args: "[LISTENER]"
    uses: once
    options: {block: "[INTEGER]; since 1.5.0"}
  prometheus:
    args: "[HOST:PORT]"
    uses: once
    options: {runtime_metrics: -; since 1.14.3, tls: WORD; since 1.14.3}
  proxy: {until: 1.5.0}
  proxyproto: {since: 1.14.3}
  quic: {since: 1.12.2}
  ready:
    since: 1.5.0
    args: "[HOST:PORT]"
    uses: once
    others: taken
    options: {monitor: until-ready|continuously; since 1.12.2}
  reload:
    args: |
      [DURATION(2s..) [DURATION(1s..)]]
      DURATION(2s..) DURATION(0s..0s); since 1.14.2
    uses: first
  reverse: {until: 1.2.0}
  rewrite:
    blockIsArguments: true
    args: |
      [~stop|~continue] ~name WORD WORD
      [~stop|~continue] ~name ~exact|~prefix|~suffix|~substring WORD WORD [answer name REGEX REPLACEMENT]
      [~stop|~continue] ~name ~regex REGEX REPLACEMENT [answer name REGEX REPLACEMENT]
      [~stop|~continue] ~name ~exact|~prefix|~suffix|~substring WORD WORD [answer auto | answer name|value REGEX REPLACEMENT | auto | name|value REGEX REPLACEMENT]...; since 1.8.4
      [~stop|~continue] ~name ~regex REGEX REPLACEMENT [answer auto | answer name|value REGEX REPLACEMENT | auto | name|value REGEX REPLACEMENT]...; since 1.8.4
      [~stop|~continue] ~class ~CLASS ~CLASS
      [~stop|~continue] ~type ~TYPE ~TYPE
      [~stop|~continue] ~edns0 ~local|~subnet ~append|~replace|~set WORD WORD [revert]
      [~stop|~continue] ~edns0 ~nsid ~append|~replace|~set [revert]
      [~stop|~continue] ~edns0 ~local|~nsid|~subnet ~unset [WORD]
      [~stop|~continue] ~ttl [~exact|~prefix|~suffix|~substring] WORD INTEGER(0..4294967295); since 1.2.3
      [~stop|~continue] ~ttl ~regex REGEX INTEGER(0..4294967295); since 1.2.3
      [~stop|~continue] ~ttl [~exact|~prefix|~suffix|~substring|~regex] WORD RANGE; since 1.9.4
      [~stop|~continue] ~cname [~exact|~prefix|~suffix|~substring|~regex] WORD WORD; since 1.11.0
      [~stop|~continue] ~rcode [~exact|~prefix|~suffix|~substring|~regex] WORD ~RCODE|INTEGER(0..) ~RCODE|INTEGER(0..); since 1.11.3
  root: {args: WORD; reads 1}
  route53: {}
  secondary:
    args: "[WORD...]"
    options:
      transfer: |
        from PEER...
        to WORD...; until 1.8.0
      upstream: "[WORD...]; until 1.8.0"
      fallthrough: "[WORD...]; since 1.14.4"
      catalog: "[WORD...]; since 1.14.5"
  shed: {since: 1.14.7}
  sign: {since: 1.6.3}
  template:
    args: CLASS TYPE [WORD...]
    options:
      additional: WORD...
      answer: WORD...
      authority: WORD...
      fallthrough: "[WORD...]"
      match: REGEX...
      rcode: RCODE; reads 1
      upstream: "[WORD...]"
      ederror: INTEGER(0..65535) [WORD]; since 1.10.1
  timeouts:
    since: 1.10.1
    args: "-"
    needs: [read, write, idle, maxtcpqueries]
    options:
      read: &timeout DURATION(1s..24h)|INTEGER(1..86400)
      write: *timeout
      idle: *timeout
      maxtcpqueries: INTEGER(-1..); since 1.14.0
  tls: {}
  trace: {}
  transfer:
    since: 1.6.5
    args: "[WORD...]"
    needs: [to]
    options: {to: PEER|*..., source: IP; since 1.14.5}
  tsig: {since: 1.9.4, uses: once}
  view: {since: 1.10.0, args: WORD, uses: once, options: {expr: WORD...}}
  whoami: {args: -; reads 1, uses: first}
