# A second cache beside that of the topology node-local-cache. CoreDNS opens its ports with SO_REUSEPORT, so both serve.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-local-dns-second, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: node-local-dns-second}
  template:
    metadata:
      labels: {k8s-app: node-local-dns-second}
    spec:
      hostNetwork: true
      dnsPolicy: Default
      tolerations: [{operator: Exists}]
      priorityClassName: system-node-critical
      containers:
        - name: cache
          image: registry.k8s.io/coredns/coredns:v1.12.1
          args: [-conf, /etc/coredns/Corefile]
          volumeMounts: [{name: config, mountPath: /etc/coredns, readOnly: true}]
      volumes: [{name: config, configMap: {name: node-local-dns}}]
