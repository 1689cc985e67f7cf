//! Puts images that the cluster can have in the place of those that it cannot. Pure.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::dns::corefile::{self, Inspection, Objection, Reason, Version};
use crate::dns::manifest::dns::{self, POD, Program};
use crate::dns::manifest::{self, placeholder, split_image, text_at};
use crate::model::Diagnostic;
use crate::scenario::{Contents, Installer};

/// The cluster's CoreDNS, and what stands in for what.
#[derive(Clone)]
pub struct CoreDns {
    pub image: String,
    /// The version that really runs. The image's tag differs from it where a stand-in runs.
    pub version: Version,
    /// It is the only one to be had, because nothing can be pulled.
    pub(super) is_only: bool,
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

/// Their image may have been built with it. The stand-in then fails by itself.
fn is_foreign_plugin(objection: &Objection) -> bool {
    matches!(objection.reason, Reason::Unknown { is_plugin: true, .. })
}

impl CoreDns {
    pub(super) fn replacement(&self, image: &str) -> Option<&String> {
        self.swaps.get(image).or_else(|| self.swaps.get(split_image(image).0))
    }

    /// Decides on every swap, changes the objects accordingly, and notes what differs from their files.
    pub(super) fn swap_into(&mut self, dns: &mut Contents) -> Result<(), Diagnostic> {
        let objects: Vec<Value> = dns.objects().cloned().collect();
        let theirs =
            || dns.bundles.iter().filter(|it| !matches!(it.installer, Installer::Builtin)).flat_map(|it| &it.objects);
        let mut notes = Vec::new();
        for container in theirs().flat_map(containers) {
            let image = text_at(container, "image");
            let is_unusable = self.is_only || !placeholder::in_image(image).is_empty();
            if dns::program_of(container) == Some(Program::CoreDns) && is_unusable && self.replacement(image).is_none()
            {
                self.swaps.insert(image.to_owned(), self.image.clone());
            }
        }
        for image in objects.iter().flat_map(containers).map(|container| text_at(container, "image")) {
            let note = self
                .replacement(image)
                .filter(|new| *new != image)
                .map(|new| format!("{new} runs in place of {image}."));
            notes.extend(note.filter(|note| !notes.contains(note)));
        }

        for server in dns::servers(&objects) {
            let Some((at, key)) = server.corefile_in(&objects) else { continue };
            if self.replacement(server.image()) != Some(&self.image) || server.image() == self.image {
                continue;
            }
            // A stand-in that starts where the real one would not must not earn it a pass.
            let (text, title) = (objects[at]["data"][&key].as_str().unwrap_or_default(), manifest::title(&objects[at]));
            let objections = Inspection::of(text).map(|inspection| inspection.objections()).unwrap_or_default();
            if let Some(version) = server.version()
                && let Some(refused) = objections.iter().find(|it| it.holds_for(version) && !is_foreign_plugin(it))
            {
                return Err(Diagnostic::new(format!("CoreDNS {version} refuses {} in {title}", refused.what))
                    .help("`dnsdrill check` says more"));
            }
            if let Some(note) = self.fitting(text, &title) {
                self.fitted.push((manifest::name(&objects[at]).to_owned(), key));
                notes.extend((!notes.contains(&note)).then_some(note));
            }
        }

        for bundle in &mut dns.bundles {
            for object in &mut bundle.objects {
                match bundle.installer {
                    Installer::Helm(_) => self.validate_chart_object(object)?,
                    Installer::Builtin => self.equip(object, true),
                    _ => self.equip(object, false),
                }
            }
        }
        dns.notes.extend(notes);
        Ok(())
    }

    /// The note on what a Corefile loses on the cluster's CoreDNS, if anything.
    pub(super) fn fitting(&self, text: &str, title: &str) -> Option<String> {
        let fitted = Inspection::of(&corefile::fit(text, self.version).ok()?).ok()?.objections();
        let mut lost = Inspection::of(text).ok()?.objections();
        lost.retain(|objection| {
            objection.holds_for(self.version) && fitted.iter().all(|kept| kept.what != objection.what)
        });
        let lost = (!lost.is_empty()).then(|| crate::model::text::list(lost.iter().map(|it| &it.what), "and"))?;
        Some(format!("CoreDNS {} is too old for {lost}, so {title} goes without.", self.version))
    }

    /// helm makes a chart's objects itself, so the stand-in goes by the chart's name for the image, on the nodes.
    fn validate_chart_object(&self, object: &Value) -> Result<(), Diagnostic> {
        if self.fitted.iter().any(|(name, _)| object["kind"] == "ConfigMap" && name == manifest::name(object)) {
            let (version, title) = (self.version, manifest::title(object));
            return Err(Diagnostic::new(format!(
                "only CoreDNS {version} can be had, and it refuses an option in {title}"
            ))
            .help(format!(
                "`helm template | dnsdrill check - --coredns {version}` names it: remove it in the chart's values"
            )));
        }
        let is_pulled = |container: &&Value| match text_at(container, "imagePullPolicy") {
            "" => ["", "latest"].contains(&split_image(text_at(container, "image")).1),
            policy => policy == "Always",
        };
        match containers(object)
            .filter(is_pulled)
            .map(|it| text_at(it, "image"))
            .find(|it| self.replacement(it).is_some())
        {
            Some(image) => Err(Diagnostic::new(format!("the chart always pulls {image}"))
                .help("set its pull policy to IfNotPresent in the values")),
            None => Ok(()),
        }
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
            let Some(new) = self.replacement(text_at(container, "image")).or(ours) else { continue };
            container["image"] = new.as_str().into();
            if self.is_only && *new == self.image {
                container["imagePullPolicy"] = "IfNotPresent".into();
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

/// An image's name as containerd stores it.
pub fn qualified(image: &str) -> String {
    let (name, tag) = split_image(image);
    let registry = match name.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => "",
        Some(_) => "docker.io/",
        None => "docker.io/library/",
    };
    match image.split_once('@') {
        Some((_, digest)) => format!("{registry}{name}@{digest}"),
        None => format!("{registry}{name}:{}", if tag.is_empty() { "latest" } else { tag }),
    }
}
