apiVersion: v1
kind: Secret
metadata: {name: in-a-file, namespace: kube-system}
data:
  a: Q2FuYXJ5LWluLWJhc2U2NA==
stringData:
  b: __TSIG_KEY__
---
apiVersion: v1
kind: ConfigMap
metadata: {name: zones, namespace: kube-system}
data:
  aws.server: |
    aws.test:53 {
        route53 aws.test.:Z1 {
            aws_access_key ID Canary-in-a-corefile
        }
    }
