//! Which objects are the DNS, by what they are and not by what they are called.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{list_at, share_namespace, split_image, text_at};
use crate::dns::corefile::Version;

pub const POD: &str = "spec/template/spec";
/// The taint of a node that has been declared dead.
pub const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    CoreDns,
    /// The program of NodeLocal DNSCache.
    NodeCache,
    /// Anything else behind a Service on port 53.
    Other,
}

/// A workload that serves DNS, and its container that does.
#[derive(Clone, Copy)]
pub struct Server<'a> {
    pub workload: &'a Value,
    pub program: Program,
    pub index: usize,
}

/// A ConfigMap that a volume draws on.
pub struct Mount<'a> {
    /// Where the workload names it.
    pub path: String,
    pub volume: &'a str,
    pub source: &'a Value,
}

/// The ConfigMap's key that a container sees as some file.
#[derive(Debug, PartialEq)]
pub struct KeyRef<'a> {
    pub config_map: &'a str,
    pub key: String,
}

pub fn is_workload(object: &Value) -> bool {
    matches!(text_at(object, "kind"), "Deployment" | "DaemonSet" | "StatefulSet")
}

pub fn pod_labels(workload: &Value) -> &Value {
    &workload["spec"]["template"]["metadata"]["labels"]
}

pub fn is_service(object: &Value) -> bool {
    object["kind"] == "Service" && super::serves_dns(object)
}

/// The one whose address pods get. A node-local cache brings a second one for its own use.
pub fn main_service<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Option<&'a Value> {
    objects.into_iter().filter(|object| is_service(object)).min_by_key(|service| {
        (
            service["spec"]["clusterIP"] == "None",
            super::name(service).contains("upstream"),
            !matches!(text_at(service, "metadata/namespace"), "" | "kube-system"),
            service["metadata"]["labels"]["kubernetes.io/cluster-service"].is_null(),
            service["metadata"]["labels"]["k8s-app"] != "kube-dns",
        )
    })
}

/// Whatever their namespaces are.
pub fn selects_pods_of(service: &Value, workload: &Value) -> bool {
    service["spec"]["selector"].as_object().is_some_and(|labels| {
        !labels.is_empty() && labels.iter().all(|(key, value)| pod_labels(workload)[key] == *value)
    })
}

pub fn leads_to(service: &Value, workload: &Value) -> bool {
    service["kind"] == "Service" && selects_pods_of(service, workload) && share_namespace(service, workload)
}

pub fn program_of(container: &Value) -> Option<Program> {
    let image = split_image(text_at(container, "image")).0.rsplit('/').next().unwrap_or_default();
    if image.contains("dns-node-cache") || flag(container, "localip").is_some() && conf_argument(container).is_some() {
        Some(Program::NodeCache)
    } else if ["coredns", "coredns-amd64", "coredns-arm64"].iter().any(|name| image.ends_with(name)) {
        Some(Program::CoreDns)
    } else {
        let reads_corefile = conf_argument(container).is_some_and(|path| path.contains("Corefile"));
        (reads_corefile || container["name"] == "coredns").then_some(Program::CoreDns)
    }
}

fn conf_argument(container: &Value) -> Option<&str> {
    flag(container, "conf")
}

/// The value of one of Go's flags.
fn flag<'a>(container: &'a Value, name: &str) -> Option<&'a str> {
    let words = list_at(container, "command").iter().chain(list_at(container, "args")).filter_map(Value::as_str);
    let mut rest =
        words.map(|word| word.trim_start_matches('-')).skip_while(|word| word.split('=').next() != Some(name));
    rest.next()?.split_once('=').map(|(_, value)| value).or_else(|| rest.next())
}

/// The workloads that run a known DNS server, or stand behind a Service on port 53.
pub fn servers<'a>(objects: impl IntoIterator<Item = &'a Value> + Clone) -> Vec<Server<'a>> {
    let services: Vec<&Value> = objects.clone().into_iter().filter(|object| is_service(object)).collect();
    let is_served = |workload| services.iter().any(|service| leads_to(service, workload));
    let servers = objects.into_iter().filter(|object| is_workload(object)).map(Server::of);
    servers.filter(|server| server.program != Program::Other || is_served(server.workload)).collect()
}

/// Those of a pod's `spec`.
pub fn mounts_of(pod: &Value) -> Vec<Mount<'_>> {
    let mut mounts = Vec::new();
    for (index, volume) in list_at(pod, "volumes").iter().enumerate() {
        let place = format!("{POD}/volumes/{index}");
        let projected = list_at(volume, "projected/sources").iter().enumerate();
        let holders = projected.map(|(index, source)| (format!("{place}/projected/sources/{index}"), source));
        for (path, holder) in holders.chain([(place.clone(), volume)]) {
            let mount = |source| Mount { path: format!("{path}/configMap"), volume: text_at(volume, "name"), source };
            mounts.extend(holder.get("configMap").map(mount));
        }
    }
    mounts
}

impl<'a> Server<'a> {
    pub fn of(workload: &'a Value) -> Self {
        let containers = list_at(workload, &format!("{POD}/containers"));
        let known = containers.iter().enumerate().find_map(|(index, container)| Some((index, program_of(container)?)));
        let (index, program) = known.unwrap_or((0, Program::Other));
        Self { workload, program, index }
    }

    pub fn pod(&self) -> &'a Value {
        &self.workload["spec"]["template"]["spec"]
    }

    pub fn container(&self) -> &'a Value {
        &self.pod()["containers"][self.index]
    }

    pub fn container_path(&self) -> String {
        format!("{POD}/containers/{}", self.index)
    }

    pub fn image(&self) -> &'a str {
        text_at(self.container(), "image")
    }

    /// Of CoreDNS, if the image's tag tells it.
    pub fn version(&self) -> Option<Version> {
        split_image(self.image()).1.parse().ok().filter(|_| self.program == Program::CoreDns)
    }

    /// Those that node-cache gives its node, and listens at.
    pub fn local_addresses(&self) -> impl Iterator<Item = &'a str> {
        flag(self.container(), "localip").into_iter().flat_map(|list| list.split(','))
    }

    /// The port of a zone that names none.
    pub fn usual_port(&self) -> u16 {
        ["dns.port", "p"].iter().find_map(|name| flag(self.container(), name)?.parse().ok()).unwrap_or(53)
    }

    pub fn account(&self) -> &'a str {
        let named = ["serviceAccountName", "serviceAccount"].map(|key| text_at(self.pod(), key));
        named.into_iter().find(|name| !name.is_empty()).unwrap_or("default")
    }

    /// The seconds for which its `preStop` hook sleeps.
    pub fn pre_stop_sleep(&self) -> Option<f64> {
        let hook = &self.container()["lifecycle"]["preStop"];
        let words = list_at(hook, "exec/command").iter().filter_map(Value::as_str).flat_map(|it| it.split([' ', ';']));
        let mut rest = words.skip_while(|word| word.rsplit('/').next() != Some("sleep"));
        hook["sleep"]["seconds"].as_f64().or_else(|| rest.nth(1)?.trim_end_matches('s').parse().ok())
    }

    /// In seconds.
    pub fn termination_grace(&self) -> f64 {
        self.pod()["terminationGracePeriodSeconds"].as_f64().unwrap_or(30.0)
    }

    /// With its position. Of the tolerations that fit a taint, the first counts.
    pub fn toleration_of_dead_node(&self) -> Option<(usize, &'a Value)> {
        list_at(self.pod(), "tolerations").iter().enumerate().find(|(_, toleration)| {
            let is_for_any = text_at(toleration, "key").is_empty() && toleration["operator"] == "Exists";
            ["", "NoExecute"].contains(&text_at(toleration, "effect"))
                && (is_for_any || toleration["key"] == UNREACHABLE)
        })
    }

    pub fn mounts(&self) -> Vec<Mount<'a>> {
        mounts_of(self.pod())
    }

    /// The path of the Corefile in the container, if that is known.
    pub fn corefile_path(&self) -> Option<PathBuf> {
        match self.program {
            // It writes the file that `-conf` names, from this one.
            Program::NodeCache => Some("/etc/coredns/Corefile.base".into()),
            Program::CoreDns => conf_argument(self.container()).map(PathBuf::from),
            Program::Other => None,
        }
    }

    /// The keys that may be the Corefile: one, unless the volume is projected from several ConfigMaps.
    pub fn corefile_keys(&self) -> Vec<KeyRef<'a>> {
        let mut paths: Vec<PathBuf> = self.corefile_path().into_iter().collect();
        paths.extend((self.program == Program::NodeCache).then(|| "/etc/coredns/Corefile".into()));
        if let Some(keys) = paths.iter().map(|path| self.keys_at(path)).find(|keys| !keys.is_empty()) {
            return keys;
        }
        let customary = |mount: Mount<'a>| KeyRef { config_map: text_at(mount.source, "name"), key: "Corefile".into() };
        self.mounts().into_iter().filter(|_| paths.is_empty()).map(customary).collect()
    }

    /// What a file in the container is made from. Its name may be a pattern, which is then handed on.
    pub fn keys_at(&self, file: &Path) -> Vec<KeyRef<'a>> {
        let within = |mount: &'a Value| {
            let rest = file.strip_prefix(text_at(mount, "mountPath")).ok()?;
            let inside = Path::new(text_at(mount, "subPath")).iter().chain(rest).collect::<PathBuf>();
            Some((rest.iter().count(), text_at(mount, "name"), inside))
        };
        let Some((_, volume, inside)) = list_at(self.container(), "volumeMounts").iter().filter_map(within).min()
        else {
            return Vec::new();
        };
        let key = |mount: Mount<'a>| {
            let key = match list_at(mount.source, "items") {
                [] => inside.to_str()?,
                items => text_at(items.iter().find(|item| Path::new(text_at(item, "path")) == inside)?, "key"),
            };
            Some(KeyRef { config_map: text_at(mount.source, "name"), key: key.to_owned() })
        };
        self.mounts().into_iter().filter(|mount| mount.volume == volume).filter_map(key).collect()
    }

    /// Whether this is the ConfigMap of that name that the workload would get.
    pub fn gets(&self, object: &Value, name: &str) -> bool {
        object["kind"] == "ConfigMap" && super::name(object) == name && share_namespace(object, self.workload)
    }

    /// The position of the ConfigMap that holds the Corefile, and its key there.
    pub fn corefile_in(&self, objects: &[Value]) -> Option<(usize, String)> {
        self.corefile_keys().into_iter().find_map(|KeyRef { config_map, key }| {
            let holds = |object: &Value| self.gets(object, config_map) && object["data"][&key].is_string();
            Some((objects.iter().rposition(holds)?, key))
        })
    }
}
