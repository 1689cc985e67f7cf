# A stand-in for OpenShift's restricted-v2, which refuses a pod that chooses its own user id.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: assigned-users}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - expression: "!object.spec.?securityContext.?runAsUser.hasValue()"
      message: the cluster assigns user ids
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: assigned-users}
spec: {policyName: assigned-users, validationActions: [Deny]}
