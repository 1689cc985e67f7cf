apiVersion: dnsdrill/v1
kind: Scenario
name: endpoints-api
summary: A server that reads only the Endpoints API conforms, in one family. CoreDNS is one if it takes Kubernetes for 1.18.
params: {lacking: []}
cluster: {workers: 0}
probes: []
slo: []

steps:
  - run: {node: control-plane-1, script: pose-as-1.18.sh}
  - corefile:
      text: |
        .:53 {
            health
            ready
            kubernetes cluster.local in-addr.arpa ip6.arpa {
                endpoint http://10.244.0.1:8018
                pods insecure
            }
        }
  - rolloutRestart: {object: deployment/coredns}
  - waitFor: {rollout: deployment/coredns}
  - waitFor: {log: Watching Endpoints instead of EndpointSlices, pods: dns}
  - conformance: {strict: true, expectFail: $(lacking)}

variants:
  ipv4:
    default: true
  dual-stack:
    cluster: {workers: 0, ipFamily: dual}
    params:
      lacking: [headless-aaaa, hostname-aaaa, headless-ptr6, publish-not-ready, pod-subdomain]
