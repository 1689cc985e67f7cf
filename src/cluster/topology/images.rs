//! Puts the images that were decided on into objects. Pure.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::cluster::images::{ImageSupply, coredns_image};
use crate::dns::corefile::{self, Loaded, Reason, Version};
use crate::dns::manifest::dns::{self, POD, Program};
use crate::dns::manifest::{self, split_image, text_at};
use crate::model::{Diagnostic, text};
use crate::scenario::Plan;

/// The cluster's CoreDNS, and what stands in for what.
#[derive(Clone)]
pub struct CoreDns {
    pub image: String,
    /// The version that really runs. The image's tag differs from it where a stand-in runs.
    pub(super) version: Version,
    /// The scenario asks for that version.
    is_pinned: bool,
    pub(super) supply: ImageSupply,
    /// By the whole name of an image, or its name without a tag.
    pub(super) swaps: BTreeMap<String, String>,
    /// The ConfigMaps, each with a key, whose Corefile is read by the cluster's CoreDNS instead of its own.
    pub(super) fitted: Vec<(String, String)>,
}

pub fn containers(object: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers"].into_iter().flat_map(|key| manifest::list_at(object, &format!("{POD}/{key}")))
}

/// Whether `old`, as a user gives it, names this image.
pub fn names(old: &str, image: &str) -> bool {
    old == image || old == split_image(image).0
}

impl CoreDns {
    pub(super) fn new(image: String, version: Version, plan: &Plan, supply: &ImageSupply) -> Self {
        let is_pinned = plan.cluster.coredns.is_some_and(|pinned| pinned.0 == version);
        Self { image, version, is_pinned, supply: supply.clone(), swaps: plan.images.clone(), fitted: Vec::new() }
    }

    /// It is the user's binary, and so no stand-in, whichever image it replaces.
    pub(super) fn is_asked_for(&self) -> bool {
        self.supply.own_coredns(self.version).is_some_and(|own| own.is_binary)
    }

    pub(super) fn replacement(&self, image: &str) -> Option<&String> {
        self.swaps.get(image).or_else(|| self.swaps.get(split_image(image).0))
    }

    pub(super) fn runs_for<'a>(&'a self, image: &'a str) -> &'a str {
        self.replacement(image).map_or(image, String::as_str)
    }

    /// The options that a Corefile loses on the cluster's CoreDNS, if any.
    pub(super) fn lost_options(&self, text: &str) -> Option<String> {
        let fitted = Loaded::alone(&corefile::fit(text, self.version).ok()?).objections;
        let mut lost = Loaded::alone(text).objections;
        lost.retain(|objection| {
            objection.holds_for(self.version) && fitted.iter().all(|kept| kept.what != objection.what)
        });
        (!lost.is_empty()).then(|| text::list(lost.iter().map(|it| &it.what), "and"))
    }

    /// The same as a note.
    pub(super) fn fitting(&self, text: &str, title: &str) -> Option<String> {
        Some(format!("CoreDNS {} is too old for {}, so {title} goes without.", self.version, self.lost_options(text)?))
    }

    /// Why the CoreDNS that the user meant might accept a Corefile that this one refuses.
    pub fn doubt(&self, corefile: &str) -> Option<String> {
        let replaced: Vec<&String> =
            self.swaps.iter().filter(|(_, new)| **new == self.image).map(|(old, _)| old).collect();
        let is_stand_in = !self.is_asked_for()
            && (!replaced.is_empty() || self.supply.is_node_images(self.version) && !self.is_pinned);
        let may_have_plugins = replaced.iter().any(|old| !split_image(old).0.ends_with("coredns/coredns"));
        let objection = Loaded::alone(corefile).objections.into_iter().find(|it| match it.reason {
            Reason::Since(since) => self.version < since,
            Reason::Unknown { is_plugin, ref resembles } => is_plugin && may_have_plugins && resembles.is_none(),
            Reason::Removed(_) | Reason::Repeated(_) | Reason::Invalid(_) | Reason::Syntax(_) => false,
        })?;
        is_stand_in.then(|| format!("CoreDNS {} is a stand-in, and lacks {}", self.version, objection.what))
    }

    /// Whether a pull would fail, or would fetch another image than the one on the nodes.
    fn must_not_pull(&self, image: &str) -> bool {
        self.supply.offline.is_some() || self.supply.is_loaded(image)
    }

    /// helm makes a chart's objects itself, so a replacement goes by the chart's name for the image, on the nodes.
    pub(super) fn validate_chart_object(&self, object: &Value) -> Result<(), Diagnostic> {
        let is_pulled = |container: &&Value| match text_at(container, "imagePullPolicy") {
            "" => ["", "latest"].contains(&split_image(text_at(container, "image")).1),
            policy => policy == "Always",
        };
        let mut pulled = containers(object).filter(is_pulled).map(|container| text_at(container, "image"));
        match pulled.find(|it| self.replacement(it).is_some() || dns::is_workload(object) && self.must_not_pull(it)) {
            Some(image) => Err(Diagnostic::new(format!("the chart always pulls {image}"))
                .help("set its pull policy to IfNotPresent in the values")),
            None => Ok(()),
        }
    }

    fn is_node_images(&self, image: &str) -> bool {
        let is_named = |version| image == coredns_image(version) || image == self.image && version == self.version;
        self.supply.offline.is_some_and(|version| self.supply.is_node_images(version) && is_named(version))
    }

    /// Gives an object the swaps that were decided on. A built-in one always runs the cluster's CoreDNS.
    pub(super) fn equip(&self, object: &mut Value, is_builtin: bool) {
        let keys =
            self.fitted.iter().filter(|(name, _)| object["kind"] == "ConfigMap" && name == manifest::name(object));
        let mut keys: Vec<&str> = keys.map(|(_, key)| key.as_str()).collect();
        keys.extend(is_builtin.then_some("Corefile"));
        for key in keys {
            if let Some(fitted) = object["data"][key].as_str().and_then(|text| corefile::fit(text, self.version).ok()) {
                object["data"][key] = fitted.into();
            }
        }
        let Some(pod) = object.pointer_mut(&format!("/{POD}")).filter(|pod| pod.is_object()) else { return };
        let (pod_context, mut lacks_port) = (pod["securityContext"].clone(), false);
        let lists = pod.as_object_mut().into_iter().flatten().filter(|(key, _)| key.ends_with("ontainers"));
        for container in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
            let ours = (is_builtin && dns::program_of(container) == Some(Program::CoreDns)).then_some(&self.image);
            let old = text_at(container, "image");
            let new = self.replacement(old).or(ours).map_or(old, String::as_str).to_owned();
            if new.is_empty() {
                continue;
            }
            container["image"] = new.as_str().into();
            if self.must_not_pull(&new) {
                container["imagePullPolicy"] = "IfNotPresent".into();
            }
            if self.is_node_images(&new) {
                // Newer images name a user, and give the program the right to port 53. This one does neither.
                let setting = |key| container["securityContext"].get(key).or(pod_context.get(key)).cloned();
                let user =
                    setting("runAsUser").or(setting("runAsNonRoot").filter(|it| it == true).map(|_| 65532.into()));
                if let Some(user) = user.filter(|user| user != 0) {
                    container["securityContext"]["runAsUser"] = user;
                    lacks_port = true;
                }
            }
        }
        if lacks_port && pod["hostNetwork"] != true && pod_context["sysctls"].is_null() {
            pod["securityContext"]["sysctls"] = json!([{"name": "net.ipv4.ip_unprivileged_port_start", "value": "53"}]);
        }
    }
}
