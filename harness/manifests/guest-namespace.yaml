# A namespace for `--namespace dnsdrill`, and all that `watch`, `conformance` and `clean` then need. Bind the three roles
# to whoever runs them. Outside of that namespace they only read.
apiVersion: v1
kind: Namespace
metadata:
  name: dnsdrill
  # Whoever may create pods could otherwise create a privileged one.
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dnsdrill, namespace: dnsdrill}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  - {apiGroups: [""], resources: [configmaps, services, endpoints], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, create, patch, delete]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dnsdrill-reader}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [get, list]}
---
# In the namespace of the DNS.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dnsdrill-reader, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods, services, events], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments, daemonsets], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
