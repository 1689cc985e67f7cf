# The built-in scenario that shows a rule's hazard. A rule is left out until one does.
missing-config-key: node-hosts
corefile-refused: bad-corefile
endpointslice-permission: coredns-upgrade
single-replica: control-plane-loss
replicas-share-node: control-plane-loss
rollout-to-zero: rollout-lameduck
no-disruption-budget: drain-without-budget
no-lameduck: rollout-lameduck
grace-period: rollout-lameduck
rollout-of-a-daemonset: node-cache-update
