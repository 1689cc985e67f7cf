# Stands in for a node of Fargate. No kubelet is behind it.
apiVersion: v1
kind: Node
metadata:
  name: fargate-1
  labels: {kubernetes.io/os: linux, eks.amazonaws.com/compute-type: fargate}
---
# Stands in for OpenShift, where a DaemonSet's pods are allowed less than the user's own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: controllers}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  matchConditions:
    - name: of-a-probe
      expression: request.userInfo.username.endsWith(':daemon-set-controller') && request.namespace.startsWith('dnsdrill')
  validations:
    - expression: "!object.spec.volumes.exists(volume, has(volume.hostPath))"
      message: controllers mount nothing of a node
    - expression: "object.spec.containers[0].image != 'example.org/agent:banned'"
      message: controllers may not use that image
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: controllers}
spec: {policyName: controllers, validationActions: [Deny]}
