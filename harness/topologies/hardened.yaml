# Every remedy that the scenarios support: spread replicas under a budget, behind two caches on every node.
# Stand-in: CoreDNS with the settings of NodeLocal DNSCache stands in for node-cache, and sets no firewall rules.
# Each comment names the scenario that measured the need.
apiVersion: v1
kind: ServiceAccount
metadata: {name: coredns, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:coredns"}
rules:
  - {apiGroups: [""], resources: [endpoints, services, pods, namespaces], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:coredns"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:coredns"}
subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
# bad-corefile: a change gets a new name, and so a rollout of its own.
metadata: {name: coredns-1, namespace: kube-system}
immutable: true
data:
  # negative-cache: nothing is cached here, so a record is only as old as the nodes' caches let it be.
  Corefile: |
    .:53 {
        errors
        health {
            # rollout-lameduck
            lameduck 35s
        }
        ready
        kubernetes cluster.local in-addr.arpa ip6.arpa {
            pods insecure
            fallthrough in-addr.arpa ip6.arpa
            ttl 30
        }
        prometheus :9153
        forward . /etc/resolv.conf {
            max_concurrent 1000
        }
        loop
        loadbalance
    }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxUnavailable: 1}}
  selector:
    matchLabels: {k8s-app: kube-dns}
  template:
    metadata:
      labels: {k8s-app: kube-dns}
    spec:
      # rollout-lameduck
      terminationGracePeriodSeconds: 45
      # control-plane-loss, and anti-affinity-price for why it is no required anti-affinity
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {k8s-app: kube-dns}}
          matchLabelKeys: [pod-template-hash]
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
        # control-plane-loss
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
      dnsPolicy: Default
      serviceAccountName: coredns
      priorityClassName: system-cluster-critical
      containers:
        - name: coredns
          image: registry.k8s.io/coredns/coredns:v1.12.1
          args: [-conf, /etc/coredns/Corefile]
          resources: {requests: {cpu: 100m, memory: 70Mi}, limits: {memory: 170Mi}}
          readinessProbe: {httpGet: {path: /ready, port: 8181}}
          livenessProbe: {httpGet: {path: /health, port: 8080}, initialDelaySeconds: 60}
          volumeMounts: [{name: config, mountPath: /etc/coredns, readOnly: true}]
      volumes: [{name: config, configMap: {name: coredns-1}}]
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system}
spec:
  clusterIP: 10.96.0.10
  selector: {k8s-app: kube-dns}
  ports:
    - {name: dns, port: 53, protocol: UDP}
    - {name: dns-tcp, port: 53, protocol: TCP}
---
# drain-without-budget
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: coredns, namespace: kube-system}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {k8s-app: kube-dns}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: node-local-dns-1, namespace: kube-system}
immutable: true
data:
  Corefile: |
    (common) {
        bind 169.254.20.10
        errors
        loop
    }
    cluster.local:53 in-addr.arpa:53 ip6.arpa:53 {
        import common
        cache {
            success 9984 30
            # negative-cache
            denial 9984 5
        }
        forward . 10.96.0.10 {
            # five-second-lookups
            force_tcp
        }
    }
    .:53 {
        import common
        cache 30 {
            # upstream-outage
            serve_stale 1h
        }
        forward . /etc/resolv.conf
        # node-cache-hang: on a shared port, the other cache would answer for one that hangs.
        health 169.254.20.10:{$HEALTH_PORT}
    }
---
# node-cache-update: two caches share the address. Update one at a time.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-local-dns-a, namespace: kube-system}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector:
    matchLabels: {k8s-app: node-local-dns-a}
  template:
    metadata:
      labels: {k8s-app: node-local-dns-a}
    spec:
      hostNetwork: true
      dnsPolicy: Default
      tolerations: [{operator: Exists}]
      priorityClassName: system-node-critical
      containers:
        - name: cache
          image: registry.k8s.io/coredns/coredns:v1.12.1
          args: [-conf, /etc/coredns/Corefile]
          env: [{name: HEALTH_PORT, value: "8081"}]
          readinessProbe: {httpGet: {host: 169.254.20.10, path: /health, port: 8081}, periodSeconds: 2}
          # node-cache-hang
          livenessProbe:
            httpGet: {host: 169.254.20.10, path: /health, port: 8081}
            periodSeconds: 2
            terminationGracePeriodSeconds: 1
          volumeMounts: [{name: config, mountPath: /etc/coredns, readOnly: true}]
      volumes: [{name: config, configMap: {name: node-local-dns-1}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-local-dns-b, namespace: kube-system}
spec:
  updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  selector:
    matchLabels: {k8s-app: node-local-dns-b}
  template:
    metadata:
      labels: {k8s-app: node-local-dns-b}
    spec:
      hostNetwork: true
      dnsPolicy: Default
      tolerations: [{operator: Exists}]
      priorityClassName: system-node-critical
      containers:
        - name: cache
          image: registry.k8s.io/coredns/coredns:v1.12.1
          args: [-conf, /etc/coredns/Corefile]
          env: [{name: HEALTH_PORT, value: "8082"}]
          readinessProbe: {httpGet: {host: 169.254.20.10, path: /health, port: 8082}, periodSeconds: 2}
          # node-cache-hang
          livenessProbe:
            httpGet: {host: 169.254.20.10, path: /health, port: 8082}
            periodSeconds: 2
            terminationGracePeriodSeconds: 1
          volumeMounts: [{name: config, mountPath: /etc/coredns, readOnly: true}]
      volumes: [{name: config, configMap: {name: node-local-dns-1}}]
