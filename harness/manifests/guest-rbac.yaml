# All that `watch`, `conformance --context` and `clean --context` need without `--namespace`. It lets its holder execute
# in any pod and delete any namespace: prefer guest-namespace.yaml. Bind both roles to whoever runs them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: dnsdrill}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, create, patch, delete]}
  # These are written only in dnsdrill's own namespace. Its name is new each time, so no Role can grant them.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [endpoints], verbs: [create, patch]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [create, patch, delete]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, create, patch]}
---
# In the namespace of the DNS. It only reads.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: dnsdrill, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services], verbs: [watch]}
  - {apiGroups: [apps], resources: [deployments, daemonsets], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [watch]}
