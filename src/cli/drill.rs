//! `scenario --context`: its flags, and its dry run.

use anyhow::Result;
use serde_json::json;

use super::exit::Exit;
use super::print::{Format, print_either};
use super::runtime::with_runtime;
use crate::cluster::existing::{PowerCommand, PowerCommands};
use crate::host::Screen;
use crate::model::secret::hide;
use crate::model::text::{list, printable};
use crate::model::{Diagnostic, Span};
use crate::run::provider::{Drill, DrillOptions};
use crate::scenario::Plan;
use crate::step::Rehearsal;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Permission {
    /// A privileged pod on each node that a step acts on
    NodeAccess,
    /// Steps that take away the last ready replica, or every node's way to it
    Outage,
}

#[derive(clap::Args)]
pub struct DrillArgs {
    /// Go beyond the API, or beyond what DNS should survive; may be repeated
    #[arg(long, value_enum, value_delimiter = ',', value_name = "WHAT", requires = "context")]
    allow: Vec<Permission>,
    /// The only nodes that may be drained, cut off or powered off, or lose a pod that is not the DNS's
    #[arg(long, value_delimiter = ',', value_name = "NODE,...", requires = "context")]
    nodes: Vec<String>,
    /// Cuts a node's power. It gets the node's name in place of {}, or else last
    #[arg(long, value_name = "COMMAND", requires = "context", requires = "power_on")]
    power_off: Option<PowerCommand>,
    /// Starts that node again
    #[arg(long, value_name = "COMMAND", requires = "power_off")]
    power_on: Option<PowerCommand>,
    /// Heal everything and end a run once a probe has lost this much time
    #[arg(long, value_name = "D", default_value_t = Span::secs(30), value_parser = some_loss, requires = "context")]
    abort_after: Span,
}

fn some_loss(text: &str) -> Result<Span, Diagnostic> {
    let limit: Span = text.parse()?;
    (limit >= Span::secs(1))
        .then_some(limit)
        .ok_or_else(|| Diagnostic::new("a few stray queries would end the run; write 1s or more"))
}

impl DrillArgs {
    pub fn options(self) -> DrillOptions {
        DrillOptions {
            node_access: self.allow.contains(&Permission::NodeAccess),
            outage: self.allow.contains(&Permission::Outage),
            nodes: self.nodes,
            power: PowerCommands { off: self.power_off, on: self.power_on },
            abort_after: self.abort_after,
        }
    }
}

/// It needs no mark, since its list is how an owner decides whether to set one.
pub fn dry_run(plans: &[Plan], drill: impl Future<Output = Result<Drill>>, format: Format) -> Result<Exit> {
    plans.iter().for_each(Plan::learn_secrets);
    with_runtime(async |interrupt| {
        let (mut drill, progress) = (drill.await?, Screen::new().job("dnsdrill"));
        let rehearse = async {
            drill.connect(&progress).await?;
            Ok((drill.missing_mark().await?, drill.rehearse(plans, &progress).await?))
        };
        let (unmarked, rehearsed) = interrupt.or_cancel(Box::pin(rehearse)).await?;
        drop(progress);
        let mut text: String = rehearsed.iter().map(|(plan, rehearsal)| outline(plan, rehearsal)).collect();
        let running = rehearsed.iter().filter(|(plan, _)| plan.skip.is_none()).count();
        text += &format!("{running} of {} would run.\n", rehearsed.len());
        text += "Each run also has probe pods and Services in its own namespace. Pods go by the names that they have now.\n";
        text += "Undoing a rollout, or an edit of the Corefile, replaces the pods once more, after the measurement.\n";
        text.extend(unmarked.iter().map(|refusal| format!("Nothing would run yet: {refusal}\n")));
        let described = |(plan, rehearsal): &(Plan, Rehearsal)| {
            let step = |(step, touches): &(String, Vec<String>)| json!({"step": hide(step), "touches": Vec::from_iter(touches.iter().map(|it| hide(it)))});
            json!({
                "scenario": plan.name, "variant": plan.variant, "skipped": plan.skip.as_deref().map(hide),
                "steps": Vec::from_iter(rehearsal.steps.iter().map(step)), "privilegedPods": rehearsal.entered,
            })
        };
        let plans = Vec::from_iter(rehearsed.iter().map(described));
        print_either(format, &text, json!({"marked": unmarked.is_none(), "plans": plans})).map(|()| Exit::AsExpected)
    })
}

fn outline(plan: &Plan, rehearsal: &Rehearsal) -> String {
    let mut lines = vec![match &plan.skip {
        Some(reason) => format!("{} would be skipped: {reason}", plan.name),
        None => format!("{} would run", plan.name),
    }];
    if plan.skip.is_none() {
        let entered = (!rehearsal.entered.is_empty()).then(|| list(&rehearsal.entered, "and"));
        lines.extend(entered.map(|nodes| format!("  with a privileged pod on {nodes}")));
        for (step, touches) in &rehearsal.steps {
            lines.push(format!("  {step}"));
            lines.extend(touches.iter().map(|touched| format!("      touches {touched}")));
        }
    }
    lines.iter().map(|line| printable(&hide(line)).replace('\n', "\\n") + "\n").chain(["\n".to_owned()]).collect()
}
