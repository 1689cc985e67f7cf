# A node's cache for kustomization/resolver.yaml. Only its arguments show which program it is.
apiVersion: v1
kind: ConfigMap
metadata: {name: near, namespace: naming}
data:
  Corefile: |
    cluster.local {
        bind 169.254.20.10
        forward . __PILLAR__CLUSTER__DNS__
    }
    . {
        bind 169.254.20.10
        forward . UPSTREAM
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: near, namespace: naming}
spec:
  updateStrategy: {type: OnDelete}
  template:
    spec:
      hostNetwork: true
      containers:
        - name: cache
          image: mirror.example/cache:1
          args: [-localip, 169.254.20.10, -conf, /etc/Corefile]
          volumeMounts: [{name: conf, mountPath: /etc/coredns}]
      volumes:
        - name: conf
          configMap: {name: near, items: [{key: Corefile, path: Corefile.base}]}
