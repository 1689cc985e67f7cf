#!/bin/bash
# Inside `dnsdrill sandbox`: makes a kind cluster as a user would, with a context `least` that has only the documented
# permissions.
set -euo pipefail
here=$(dirname "$0")
kind create cluster --name own --image "$DNSDRILL_NODE_IMAGE" --config "$here/kind.yaml"
kubectl apply -f "$here/assigned-users.yaml"

corefile='.:53 {\n health {\n lameduck 5s\n }\n ready\n kubernetes shop.internal in-addr.arpa\n cache 30\n}\n'
kubectl -n kube-system patch configmap coredns --patch "{\"data\": {\"Corefile\": \"$corefile\"}}"
kubectl -n kube-system patch deployment coredns --patch \
    '{"spec": {"template": {"spec": {"nodeSelector": {"kubernetes.io/hostname": "own-control-plane"}}}}}'
kubectl wait --for condition=Ready nodes --all --timeout 2m

# Each time kubelet starts, its node gets a route to the other's pods. Containers share the kernel's boot id, so it also
# gets a made-up one, which stands in for a real machine's.
address() { kubectl get node "$1" -o 'jsonpath={.status.addresses[0].address}'; }
link() {
    docker exec -i "$1" install -D -m 644 /dev/stdin /etc/systemd/system/kubelet.service.d/test.conf <<END
[Service]
ExecStartPre=ip route replace $(kubectl get node "$2" -o 'jsonpath={.spec.podCIDR}') via $(address "$2")
ExecStartPre=sh -c 'cat /proc/sys/kernel/random/uuid >/run/id && mount --bind /run/id /proc/sys/kernel/random/boot_id'
END
    docker exec "$1" ip route replace "$(kubectl get node "$2" -o 'jsonpath={.spec.podCIDR}')" via "$(address "$2")"
}
link own-worker own-control-plane
link own-control-plane own-worker

# It sorts first, looks the part, and is not the cluster's DNS.
kubectl -n kube-system create service clusterip another-dns --tcp 53 --dry-run=client -o yaml | sed s/TCP/UDP/ | kubectl create -f -
kubectl -n kube-system label service another-dns kubernetes.io/cluster-service=true

kubectl apply -f "$here/../../../harness/manifests/guest-rbac.yaml"
kubectl create serviceaccount least
kubectl create clusterrolebinding dnsdrill --clusterrole dnsdrill --serviceaccount default:least
kubectl -n kube-system create rolebinding dnsdrill --role dnsdrill --serviceaccount default:least
kubectl config set-credentials least --token "$(kubectl create token least)"
kubectl config set-context least --cluster kind-own --user least
kubectl -n kube-system rollout status deployment coredns --timeout 2m

# The policy has taken hold.
chooser='{"spec": {"securityContext": {"runAsUser": 65534}}}'
[[ $(kubectl run chooser --image none --dry-run=server --overrides "$chooser" 2>&1) == *"assigns user ids"* ]]
