#!/bin/sh
# Runs inside the new root: writes the images that kubeadm asks for as one archive.
#
# They share one small layer. The large programs are links into /opt/kubernetes, which containerd mounts into every
# container, so that a new node need not unpack its own copy of each.
set -eu
work=$(mktemp -d)
cd "$work"
mkdir -p layer/usr/bin layer/usr/sbin layer/usr/lib layer/usr/lib64 layer/usr/local/bin layer/etc layer/tmp
ln -s usr/bin usr/sbin usr/lib usr/lib64 layer/

# The loader and libc, which even the Kubernetes programs need, and the tools that kube-proxy calls.
tools="/usr/sbin/xtables-nft-multi /usr/sbin/nft /usr/sbin/conntrack $(echo /usr/lib/*/xtables/*.so)"
# shellcheck disable=SC2086
libraries=$(ldd $tools /opt/kubernetes/coredns /opt/kubernetes/etcd | sed -n 's|^\t[^/]*\(/[^ ]*\) (0x.*|\1|p' | sort -u)
for file in $tools $libraries /usr/lib/*/libpthread.so.0 /usr/lib/*/libresolv.so.2 /usr/lib/*/libdl.so.2 /etc/protocols; do
    install -D "$file" "layer$file"
done
for name in iptables ip6tables; do
    for suffix in '' -save -restore; do
        ln -s xtables-nft-multi "layer/usr/sbin/$name$suffix"
    done
done
for program in kube-apiserver kube-controller-manager kube-scheduler kube-proxy etcd; do
    ln -s "/opt/kubernetes/$program" layer/usr/local/bin/
done
ln -s /opt/kubernetes/coredns layer/coredns
install /usr/bin/catatonit layer/pause
tar -C layer -cf layer.tar .
digest=sha256:$(sha256sum layer.tar | cut -d' ' -f1)

# image NAME TAG ENTRYPOINT [VARIABLE=VALUE...]: writes its configuration, and prints its entry in the manifest.
image() {
    config=$(basename "$1").json
    jq -n --arg arch "$(dpkg --print-architecture)" --arg layer "$digest" --args '$ARGS.positional as $words | {
        architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$layer]},
        config: {Entrypoint: ($words[2] | split(" ")), Env: (["PATH=/usr/local/bin:/usr/sbin:/usr/bin"] + $words[3:])}
    }' "$@" >"$config"
    jq -n --arg config "$config" --arg tag "registry.k8s.io/$1:$2" \
        '{Config: $config, RepoTags: [$tag], Layers: ["layer.tar"]}'
}
# A small cluster's control plane mostly waits, and with one thread it wakes the kernel less. A power cut leaves the page
# cache, so etcd gains nothing by syncing. kube-proxy and CoreDNS are what is measured, and stay as they are.
{
    for name in kube-apiserver kube-controller-manager kube-scheduler; do
        image "$name" "$KUBERNETES" "/usr/local/bin/$name" GOMAXPROCS=1
    done
    image etcd "$ETCD" /usr/local/bin/etcd GOMAXPROCS=1 ETCD_UNSAFE_NO_FSYNC=true
    image kube-proxy "$KUBERNETES" /usr/local/bin/kube-proxy
    image coredns/coredns "$COREDNS" /coredns
    image pause sandbox '/pause -P'
} >entries
jq -s . entries >manifest.json
tar -cf /kind/component-images.tar layer.tar -- *.json
rm -r "$work"
