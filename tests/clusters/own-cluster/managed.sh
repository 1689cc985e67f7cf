#!/bin/bash
# managed.sh DNSDRILL OUT: like visits.sh, on a cluster with the ways of a managed one. The context `lent` has only the
# permissions of guest-namespace.yaml.
set -euo pipefail
dnsdrill=$1 out=$2 here=$(dirname "$0")
mkdir -p "$out"
"$here/make.sh"
kubectl apply -f "$here/managed.yaml" -f "$here/../../../harness/manifests/guest-namespace.yaml"
kubectl create serviceaccount lent
kubectl create clusterrolebinding dnsdrill-reader --clusterrole dnsdrill-reader --serviceaccount default:lent
kubectl -n kube-system create rolebinding dnsdrill-reader --role dnsdrill-reader --serviceaccount default:lent
kubectl -n dnsdrill create rolebinding dnsdrill --role dnsdrill --serviceaccount default:lent
kubectl config set-credentials lent --token "$(kubectl create token lent)"
kubectl config set-context lent --cluster kind-own --user lent
kubectl -n dnsdrill create service clusterip pods --tcp 80
for right in 'create pods --subresource exec -n kube-system' 'delete namespaces' 'create pods -n default'; do
    # shellcheck disable=SC2086
    [[ $(kubectl --context lent auth can-i $right) == no ]]
done

# The image is in the engine alone, as after `docker build`.
"$dnsdrill" agent-image --name example.org/agent:1 "$out/agent.tar"
docker load --input "$out/agent.tar"
docker tag example.org/agent:1 example.org/agent:banned
rm "$out/agent.tar"

state() {
    kubectl get namespaces -o name
    kubectl -n dnsdrill get pods,daemonsets,services,endpoints,endpointslices,configmaps -o name 2>/dev/null
    for node in own-control-plane own-worker; do docker exec "$node" ctr -n k8s.io images list -q; done
}
before=$(state)
visit() {
    local status=0
    "$dnsdrill" "$2" --out "$out/$1" "${@:3}" >"$out/$1.out" 2> >(tee "$out/$1.err" >&2) || status=$?
    echo "$status" >"$out/$1.exit"
    diff <(echo "$before") <(state)
}
lent=(--context lent --namespace dnsdrill)
own_image=(--agent-image example.org/agent:1)

# The second finds the first one's records in the server's cache.
visit lent conformance "${lent[@]}" --strict
visit lent-again conformance "${lent[@]}" --strict
visit unselected watch "${lent[@]}" --node-selector pool=none
visit malformed watch "${lent[@]}" --node-selector 'pool in (a'

# While it runs, another node gets the label, and another command wants the namespace.
kubectl label node own-control-plane pool=dns
grow() {
    set -e
    kubectl -n dnsdrill get pods -o yaml | grep -q 'name: pull-me'
    "$0" conformance --context lent --namespace dnsdrill --out "$1/second" >"$1/second.out" || true
    kubectl label node own-worker pool=dns
    for _ in $(seq 60); do
        [[ ! -d $1/selected/watch/default/samples/own-worker ]] || return 0
        sleep 1
    done
    return 1
}
export -f grow
visit selected watch "${lent[@]}" "${own_image[@]}" --image-pull-secret pull-me --node-selector pool=dns --settle 3s -- \
    bash -c 'grow "$@"' "$dnsdrill" "$out"

# shellcheck disable=SC2016
"$dnsdrill" watch "${lent[@]}" --out "$out/killed" -- sh -c 'kill -KILL $PPID' || true
"$dnsdrill" clean "${lent[@]}" >"$out/clean.out"
diff <(echo "$before") <(state)

visit controller watch --context least --host-path --duration 2s
visit banned watch --context least --agent-image example.org/agent:banned --duration 2s

# Its probe cannot write its samples.
kubectl delete validatingadmissionpolicybinding controllers
docker exec own-worker chmod 700 /var/tmp
visit crashing watch --context least --host-path --duration 2s

# Both nodes in turn have no room for another pod.
room() {
    docker exec "$1" sh -c "sed -i /^maxPods/d /var/lib/kubelet/config.yaml; echo maxPods: $2 >>/var/lib/kubelet/config.yaml"
    docker exec "$1" systemctl restart kubelet
    kubectl wait node "$1" --for "jsonpath={.status.allocatable.pods}=$2"
    kubectl wait node "$1" --for condition=Ready
}
for node in own-worker own-control-plane; do
    room "$node" "$(kubectl get pods --all-namespaces --field-selector "spec.nodeName=$node" -o name | wc -l)"
    visit "full-$node" conformance "${lent[@]}"
    [[ $node != own-worker ]] || visit full watch "${lent[@]}" --duration 2s
    room "$node" 110
done
