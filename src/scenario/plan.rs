use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Action, ClusterSpec, Contents, Probe, Step, Topology};
use crate::model::{Client, Diagnostic, Expect, LIBRARIES, Library, Slo, Span};

/// One run, as a value: a variant of a scenario with its parameters filled in, or what code has put together.
#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    pub variant: String,
    pub variant_summary: Option<String>,
    /// This variant stands for its scenario.
    pub is_default: bool,
    /// Which of several runs of the variant this is, counted from 1.
    pub repeat: Option<u16>,
    pub summary: Option<String>,
    pub link: Option<String>,
    pub stand_ins: Vec<String>,
    pub advice: Option<String>,
    pub usual_duration: Option<Span>,
    /// The values that were filled in, for reports.
    pub params: BTreeMap<String, String>,
    /// Those that are lists or maps, for their secrets.
    pub structured_params: BTreeMap<String, serde_json::Value>,
    pub cluster: ClusterSpec,
    pub topology: Topology,
    /// What runs in place of an image of the topology.
    pub images: BTreeMap<String, String>,
    /// What the topology's files hold.
    pub dns: Contents,
    /// Without these the run is skipped.
    pub requires: Vec<Requirement>,
    /// Why the run does not take place.
    pub skip: Option<String>,
    pub setup: Vec<Step>,
    pub probes: Vec<Probe>,
    pub steps: Vec<Step>,
    pub slo: Vec<Slo>,
    pub expect: Expect,
    /// The content of every file that a step names, read before anything starts.
    pub files: BTreeMap<String, String>,
    /// The command line that runs it alone, if that is not the one that it came from.
    pub command: Option<String>,
    /// The folder that relative paths start from. Without one, only built-in files can be named.
    pub dir: Option<PathBuf>,
}

pub(super) const DEFAULT_VARIANT: &str = "default";

impl Plan {
    /// On one node with kubeadm's DNS, with one probe. It is not valid until it has a step and an SLO.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            variant: DEFAULT_VARIANT.to_owned(),
            variant_summary: None,
            is_default: true,
            repeat: None,
            summary: None,
            link: None,
            stand_ins: Vec::new(),
            advice: None,
            usual_duration: None,
            params: BTreeMap::new(),
            structured_params: BTreeMap::new(),
            cluster: ClusterSpec::default(),
            topology: Topology::default(),
            images: BTreeMap::new(),
            dns: Contents::kubeadm(),
            requires: Vec::new(),
            skip: None,
            setup: Vec::new(),
            probes: Probe::implied(),
            steps: Vec::new(),
            slo: Vec::new(),
            expect: Expect::default(),
            files: BTreeMap::new(),
            command: None,
            dir: None,
        }
    }

    /// Every step with its path and its name in messages, setup first.
    pub fn placed_steps(&self) -> impl Iterator<Item = (String, String, &Step)> {
        [("setup", "setup step", &self.setup), ("steps", "step", &self.steps)].into_iter().flat_map(
            |(key, word, steps)| {
                let placed =
                    move |(index, step): (usize, _)| (format!("{key}/{index}"), format!("{word} {}", index + 1), step);
                steps.iter().enumerate().map(placed)
            },
        )
    }

    /// Also the folder of its history.
    pub fn title(&self) -> String {
        format!("{}/{}{}", self.name, self.variant, self.repeat_suffix())
    }

    /// For the user. On their own DNS it is without the variant, whose name tells of a remedy that is left out.
    pub fn label(&self) -> String {
        match &self.dns.chosen {
            Some(chosen) if *chosen != self.variant => format!("{}{}", self.name, self.repeat_suffix()),
            _ => self.title(),
        }
    }

    fn repeat_suffix(&self) -> String {
        self.repeat.map(|number| format!("/{number}")).unwrap_or_default()
    }

    pub fn repeated(&self, times: u16) -> impl Iterator<Item = Plan> {
        (1..=times).map(move |number| Plan { repeat: (times > 1).then_some(number), ..self.clone() })
    }

    /// `--clients`: it asks as the first probe does that a resolver can imitate, or else as the default probe.
    pub fn add_client(&mut self, client: Client) -> Result<(), Diagnostic> {
        let probe = self.probes.iter().chain(&Probe::implied()).find_map(|probe| probe.with_client(client));
        let probe = probe.expect("every resolver can ask as the default probe does");
        match self.probes.iter().find(|known| known.name == probe.name) {
            None => self.probes.push(probe),
            Some(known) if known.client() == client => {}
            Some(_) => {
                return Err(Diagnostic::new(format!(
                    "--clients adds a probe {:?}, and {} has one",
                    probe.name, self.name
                ))
                .help("rename it"));
            }
        }
        Ok(())
    }

    /// Those with which its probes ask.
    pub fn libraries(&self) -> Vec<&'static Library> {
        LIBRARIES.iter().filter(|it| self.probes.iter().any(|probe| probe.client() == Client::Library(it))).collect()
    }

    pub(super) fn checks_conformance(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.action, Action::Conformance(_)))
    }

    /// The content of a file that the plan names.
    pub fn file(&self, path: &str) -> &str {
        &self.files[path]
    }

    pub fn applies_files(&self) -> bool {
        self.setup
            .iter()
            .chain(&self.steps)
            .any(|step| matches!(&step.action, Action::Apply(apply) if apply.file.is_some()))
    }
}

/// Something that not every cluster can do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Requirement {
    NetworkPolicy,
    MemoryLimits,
    Registry,
    /// In the topology.
    NodeCache,
}
