//! No cluster at all: one probe on this machine, for `dnsdrill probe`.

use anyhow::Result;
use async_trait::async_trait;

use super::contract::{Lease, Provider, Target};
use crate::history::Stream;
use crate::host::Progress;
use crate::measure::Recorder;
use crate::measure::probes::LocalProbe;
use crate::model::conntrack::Table;
use crate::model::{Capability, Diagnostic, Span};
use crate::scenario::Plan;

#[derive(Clone)]
pub struct Local {
    stream: Stream,
    duration: Span,
    warning: Option<String>,
}

impl Local {
    /// Refuses a stream that could fill this machine's conntrack table.
    pub fn new(stream: Stream, duration: Span) -> Result<Self, Diagnostic> {
        let settings: String = Table::FILES.iter().filter_map(|file| std::fs::read_to_string(file).ok()).collect();
        let table = Table::parse(&settings).map(|table| table.for_as_long_as(duration));
        let warning =
            table.map_or(Ok(None), |table| table.admit([(String::new(), &stream.spec)], 0)).map_err(Diagnostic::new)?;
        Ok(Self { stream, duration, warning })
    }
}

#[async_trait(?Send)]
impl Provider for Local {
    async fn prepare(&mut self, plans: &[Plan], _: &Progress) -> Result<Vec<Plan>> {
        Ok(plans.to_vec())
    }

    fn lacks(&self, _: &Plan, _: Capability) -> Option<String> {
        Some("there is no cluster".to_owned())
    }

    fn lease(&self, _: &Plan, _: usize) -> Result<Box<dyn Lease + '_>> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait(?Send)]
impl Lease for Local {
    async fn provide<'a>(&self, _: &'a Plan, recorder: &Recorder) -> Result<Target<'a>> {
        let spec = &self.stream.spec;
        let server = spec.server.map(|server| server.to_string()).unwrap_or_default();
        recorder.progress.begin(format!("asking {server} for {} every {}", spec.name, spec.interval));
        if let Some(warning) = &self.warning {
            recorder.progress.note(format!("warning: {warning}"));
            recorder.note(warning.clone());
        }
        Ok(Target { prober: Box::new(LocalProbe::new(self.stream.clone(), self.duration, recorder)), context: None })
    }

    async fn release(&self, unwound: Result<()>, _: &Progress) -> Result<()> {
        unwound
    }
}
