//! Decides which images run in place of a plan's own, and refuses a plan whose images cannot be had. Pure, so that all
//! of it is known before a cluster is made.

use serde_json::{Value, json};

use super::images::{CoreDns, containers};
use crate::cluster::images::{ImageSupply, coredns_image, qualified};
use crate::dns::corefile::{self, Loaded, Objection, Reason, Version};
use crate::dns::manifest::dns::{self, Program};
use crate::dns::manifest::{self, placeholder, split_image, text_at};
use crate::model::Diagnostic;
use crate::scenario::step::UpgradeOutcome;
use crate::scenario::{Action, Contents, Installer, Plan};

/// How the plan's topology would differ from its files, a sentence each.
pub fn rehearse(plan: &Plan, supply: &ImageSupply) -> Result<Vec<String>, Diagnostic> {
    // The choice that kubeadm will make is recent, so no Corefile is too new for it.
    let unknown = ("kubeadm's CoreDNS".to_owned(), Version::newest());
    let declared = supply.declared_coredns(&plan.cluster).map(coredns_image);
    let (image, version) = declared.zip(supply.running_coredns(&plan.cluster)).unwrap_or(unknown);
    CoreDns::new(image, version, plan, supply).fit(plan).map(|dns| dns.notes)
}

/// A CoreDNS that was brought and does not run would lend its name to another's verdict.
pub fn validate_use(plans: &[Plan], supply: &ImageSupply) -> Result<(), Diagnostic> {
    let is_named = |image: &str, plan: &Plan| {
        let theirs = plan.dns.objects().flat_map(containers).map(|container| text_at(container, "image"));
        let short = image.rsplit('/').next().unwrap_or(image);
        theirs.chain(plan.images.values().map(String::as_str)).any(|name| qualified(name) == image)
            || plan.files.values().chain([&plan.redacted_yaml()]).any(|text| text.contains(short))
    };
    let coredns: Vec<&str> =
        supply.loaded().filter(|image| dns::program_of(&json!({"image": image})) == Some(Program::CoreDns)).collect();
    let is_used = |image: &&str| version_of(image).is_some() || plans.iter().any(|plan| is_named(image, plan));
    match coredns.first().filter(|_| !coredns.iter().any(is_used)) {
        Some(image) => Err(Diagnostic::new(format!("nothing would run {image}, since its tag is no version"))
            .help(format!("tag it like v1.13.1, or put it into your topology with --image OLD={image}"))),
        None => Ok(()),
    }
}

fn version_of(image: &str) -> Option<Version> {
    split_image(image).1.parse().ok()
}

/// Their image may have been built with it. The stand-in then fails by itself.
fn is_foreign_plugin(objection: &Objection) -> bool {
    matches!(objection.reason, Reason::Unknown { is_plugin: true, .. })
}

fn note(notes: &mut Vec<String>, new: Option<String>) {
    notes.extend(new.filter(|new| !notes.contains(new)));
}

impl CoreDns {
    /// The plan's topology as it will be installed, with a note on each difference.
    pub(super) fn fit(&mut self, plan: &Plan) -> Result<Contents, Diagnostic> {
        let mut dns = plan.dns.clone();
        self.validate_pin(plan, &mut dns.notes)?;
        self.choose_swaps(plan, &mut dns.notes)?;
        self.fit_corefiles(&mut dns)?;
        // A version that was asked for is meant to meet the Corefile as it is.
        let is_unasked = self.supply.is_node_images(self.version) && plan.cluster.coredns.is_none();
        if let Some(text) = dns.corefile.as_mut().filter(|_| is_unasked) {
            dns.notes.extend(self.fitting(text, "the Corefile"));
            *text = corefile::fit(text, self.version).map_err(Diagnostic::new)?;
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
        let upgrades = self.validate_upgrades(plan)?;
        let is_loaded = self.serving_image(&dns) == self.image || self.supply.is_loaded(self.serving_image(&dns));
        let serving = self.serving(&dns).parse().ok().filter(|_| is_loaded);
        for own in self.supply.own() {
            let (version, origin) = (own.version, &own.origin);
            dns.notes.push(match serving == Some(version) || upgrades.contains(&version) {
                true => format!("CoreDNS {version} is {origin}."),
                false => format!("CoreDNS {} answers, and not your {version}, which is {origin}.", self.serving(&dns)),
            });
        }
        Ok(dns)
    }

    /// The version that answers for a fitted topology, or else the name of its image.
    pub(super) fn serving(&self, dns: &Contents) -> String {
        let image = self.serving_image(dns);
        let version = if image == self.image { Some(self.version) } else { version_of(image) };
        version.map_or_else(|| image.to_owned(), |version| version.to_string())
    }

    fn serving_image<'a>(&'a self, dns: &'a Contents) -> &'a str {
        let servers = dns::servers(dns.objects()).into_iter().filter(|server| server.program == Program::CoreDns);
        let mut images = servers.map(|server| self.runs_for(server.image()));
        images.find(|image| !dns.keeps_kubeadm && *image != self.image).unwrap_or(&self.image)
    }

    fn validate_pin(&self, plan: &Plan, notes: &mut Vec<String>) -> Result<(), Diagnostic> {
        let Some((real, declared)) = self.supply.stand_in(&plan.cluster).zip(plan.cluster.coredns) else {
            return Ok(());
        };
        if !self.supply.may_stand_in(&plan.cluster, real) {
            return Err(ImageSupply::refusal("`cluster.coredns`", &format!("CoreDNS {declared}"), real));
        }
        notes.push(format!(
            "CoreDNS {declared} is declared, not run: it cannot be had, and {real} runs under that name."
        ));
        Ok(())
    }

    /// Returns the versions that the steps go to.
    fn validate_upgrades(&self, plan: &Plan) -> Result<Vec<Version>, Diagnostic> {
        let target = |action: &Action| match action {
            Action::UpgradeCoreDns(step) if step.expect == UpgradeOutcome::Accepted => step.to.parse().ok(),
            _ => None,
        };
        let targets: Vec<Version> = plan.setup.iter().chain(&plan.steps).filter_map(|it| target(&it.action)).collect();
        let is_had = |to: &Version| self.supply.has_coredns(*to) || coredns_image(*to) == self.image;
        // One that the step refuses is never pulled.
        match targets.iter().find(|to| !is_had(to) && **to <= Version::newest()) {
            Some(to) => {
                Err(Diagnostic::new(format!("a step upgrades to CoreDNS {to}, and the sandbox pulls no image"))
                    .help("bring it with --load-image ARCHIVE (from `docker save`) or --coredns-binary PATH"))
            }
            None => Ok(targets),
        }
    }

    fn choose_swaps(&mut self, plan: &Plan, notes: &mut Vec<String>) -> Result<(), Diagnostic> {
        let theirs = plan.dns.bundles.iter().filter(|bundle| !matches!(bundle.installer, Installer::Builtin));
        for object in theirs.flat_map(|bundle| &bundle.objects) {
            for container in containers(object) {
                let image = text_at(container, "image");
                if dns::program_of(container) == Some(Program::CoreDns) && self.replacement(image).is_none() {
                    self.swaps.extend(self.choose_coredns(plan, object, image)?.map(|new| (image.to_owned(), new)));
                }
                let image = self.runs_for(image);
                if dns::is_workload(object) && image != self.image && !self.supply.has(image) {
                    let title = manifest::title(object);
                    return Err(Diagnostic::new(format!("{title} needs {image}, and the sandbox pulls no image"))
                        .help("bring it with --load-image ARCHIVE (from `docker save`), or use --image OLD=NEW"));
                }
            }
        }
        for image in plan.dns.objects().flat_map(containers).map(|container| text_at(container, "image")) {
            let new = self.replacement(image).filter(|new| *new != image);
            note(notes, new.map(|new| format!("{new} runs in place of {image}.")));
        }
        Ok(())
    }

    /// What runs in place of one of the user's own, if anything.
    fn choose_coredns(&self, plan: &Plan, object: &Value, image: &str) -> Result<Option<String>, Diagnostic> {
        let supply = &self.supply;
        if supply.is_loaded(image) {
            Ok(None)
        } else if self.is_asked_for() || !placeholder::in_image(image).is_empty() {
            Ok(Some(self.image.clone()))
        } else if supply.has(image) {
            Ok(None)
        } else if let Some(same) = version_of(image).filter(|version| supply.has_coredns(*version)) {
            Ok(Some(coredns_image(same)))
        } else if supply.may_stand_in(&plan.cluster, self.version) {
            Ok(Some(self.image.clone()))
        } else {
            Err(ImageSupply::refusal(&manifest::title(object), image, self.version))
        }
    }

    /// For the servers whose own CoreDNS gives way to the cluster's.
    fn fit_corefiles(&mut self, dns: &mut Contents) -> Result<(), Diagnostic> {
        let objects: Vec<Value> = dns.objects().cloned().collect();
        for server in dns::servers(&objects) {
            let Some((at, key)) = server.corefile_in(&objects) else { continue };
            if self.replacement(server.image()) != Some(&self.image) || server.image() == self.image {
                continue;
            }
            // A stand-in that starts where the real one would not must not earn it a pass.
            let (text, title) = (objects[at]["data"][&key].as_str().unwrap_or_default(), manifest::title(&objects[at]));
            let objections = Loaded::alone(text).objections;
            if let Some(version) = server.version().filter(|_| !self.is_asked_for())
                && let Some(refused) = objections.iter().find(|it| it.holds_for(version) && !is_foreign_plugin(it))
            {
                return Err(Diagnostic::new(format!("CoreDNS {version} refuses {} in {title}", refused.what))
                    .help("`dnsdrill check` says more"));
            }
            let Some(lost) = self.lost_options(text) else { continue };
            let of_chart = dns.bundles.iter().filter(|bundle| matches!(bundle.installer, Installer::Helm(_)));
            if of_chart.flat_map(|bundle| &bundle.objects).any(|object| *object == objects[at]) {
                let version = self.version;
                return Err(Diagnostic::new(format!("CoreDNS {version} would run, and refuses {lost} in {title}"))
                    .help("bring the chart's own version with --load-image, or remove that in the chart's values"));
            }
            self.fitted.push((manifest::name(&objects[at]).to_owned(), key));
            note(&mut dns.notes, self.fitting(text, &title));
        }
        Ok(())
    }
}
