//! Reads the files that a plan names, so that none is missed once a cluster runs.

mod topology;

use super::input::read_named;
use super::kind_config::KindConfig;
use super::{Action, Choice, Plan};
use crate::dns::manifest;
use crate::model::{Diagnostic, Diagnostics};

impl Plan {
    /// Readies a plan that was made in code: applies the command line's `choice`, fills the topology's placeholders from
    /// `overrides`, reads the files that it names, and validates it.
    pub fn resolve(mut self, choice: &Choice, overrides: &[(String, String)]) -> Result<Plan, Diagnostics> {
        let mut problems = self.read_inputs(choice, overrides);
        problems.extend(self.validate());
        if problems.is_empty() { Ok(self) } else { Err(Diagnostics(problems)) }
    }

    pub(super) fn read_inputs(&mut self, choice: &Choice, overrides: &[(String, String)]) -> Vec<Diagnostic> {
        let mut problems = self.read_kind_config();
        // Validation refuses a plan that is too large.
        if self.is_within_size_limits() {
            problems.extend(topology::read(self, choice, overrides));
            problems.extend(self.read_files_of_steps());
        }
        problems
    }

    fn read_kind_config(&mut self) -> Vec<Diagnostic> {
        const PATH: &str = "cluster/kindConfig";
        let Some(name) = self.cluster.kind_config.clone() else { return Vec::new() };
        let problems =
            match read_named(self.dir.as_deref(), &name).map(|text| KindConfig::parse(&text, self.dir.as_deref())) {
                Ok(Ok((file, problems))) => {
                    self.cluster.adopt(file);
                    problems
                }
                Ok(Err(invalid)) => vec![invalid],
                Err(unread) => return vec![unread.at_path(PATH)],
            };
        problems.into_iter().map(|problem| problem.of_named_file(&name).at_path(PATH)).collect()
    }

    fn read_files_of_steps(&mut self) -> Vec<Diagnostic> {
        let (mut files, mut problems) = (Vec::new(), Vec::new());
        for (path, _, step) in self.placed_steps() {
            for name in step.action.arguments().files() {
                let content = match self.files.get(name) {
                    Some(given) => Ok(given.clone()),
                    None => read_named(self.dir.as_deref(), name),
                };
                let problem = match (&content, &step.action) {
                    (Ok(text), Action::Apply(_)) => manifest::parse(text).err().map(|it| it.of_named_file(name)),
                    _ => content.as_ref().err().cloned(),
                };
                problems.extend(problem.map(|problem| problem.at_path(&path)));
                // One that cannot be read is kept as empty, or validation would report it a second time.
                files.push((name.clone(), content.unwrap_or_default()));
            }
        }
        self.files.extend(files);
        problems
    }
}
