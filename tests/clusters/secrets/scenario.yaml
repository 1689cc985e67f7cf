apiVersion: dnsdrill/v1
kind: Scenario
name: secrets
summary: Each secret starts with the same word, which no output may hold. One is $(apiToken).

params:
  apiToken: given on the command line
  header: Bearer $(apiToken)
  passwords: [Canary-in-a-list]

topology:
  - helm:
      chart: ../../data/chart
      values: [values.yaml, {auth: {password: Canary-in-inline-values}}]
  - manifests: objects.yaml
    set: {TSIG_KEY: Canary-in-a-placeholder}

setup:
  - apply:
      objects:
        - {apiVersion: v1, kind: Secret, metadata: {name: inline}, stringData: {a: Canary-in-an-inline-secret}}
        - apiVersion: v1
          kind: Pod
          metadata: {name: unscheduled}
          spec:
            nodeSelector: {none: matches}
            containers:
              - name: a
                image: a
                args: [--token, Canary-in-a-flag]
                env: [{name: AWS_SECRET_ACCESS_KEY, value: Canary-in-a-variable}]
  - patch: {object: secret/inline, merge: {stringData: {b: Canary-in-a-patch}}}
  # dnsdrill never sees these two, and neither name sounds secret.
  - run:
      command:
        - sh
        - -ec
        - |
          word=Can; word=${word}ary
          pod='{"metadata":{"annotations":{"kubectl.kubernetes.io/last-applied-configuration":"'$word'"}}}'
          workload=$(kubectl -n kube-system get deployments -o name)
          kubectl -n kube-system patch "$workload" -p "{\"spec\":{\"template\":$pod}}"
          kubectl -n kube-system set env "$workload" REGION=$word
  - corefile: {add: 'log . "asked with $(apiToken)"', restart: true}

probes:
  - {name: service, interval: 100ms}

steps:
  - run:
      command: [sh, -ec, 'env; echo "$@" Canary-in-a-flag Canary-in-a-variable', "$(header)", $(passwords)]
      env: {AUTH: $(apiToken), DB_PASSWORD: Canary-in-env, CONFIG_KEY: Corefile}
  - run: {command: [sh, -ec, "kubectl -n kube-system get secrets inline in-a-file -o yaml; helm get values coredns"]}
  - run: {command: [kubectl, -n, kube-system, get, configmap, zones, -o, json]}
  - run: {script: login.sh, node: control-plane-1}
  - nodeFile: {nodes: all, path: /etc/login.conf, content: "password = Canary-in-a-file\n", for: 1s}
  - assert: {object: secret/inline, path: .data.a, equals: $(apiToken)}

slo:
  - {maxGap: 5s}
