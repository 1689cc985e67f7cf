//! `--dry-run`: what a command would do, and all that it can know without a cluster.

use anyhow::Result;
use serde_json::json;

use super::exit::Exit;
use super::print::{Format, print_either};
use super::runtime::with_runtime;
use crate::host::Screen;
use crate::model::secret::hide;
use crate::model::text::printable;
use crate::run::provider::KindOptions;
use crate::scenario::{Action, Plan};

pub fn run(plans: &[Plan], clusters: &KindOptions, format: Format) -> Result<Exit> {
    with_runtime(async |interrupt| {
        let prepared = interrupt.or_cancel(clusters.dry_run(plans, &Screen::new().job("dnsdrill"))).await?;
        // What is printed is what was asked for. Read again, it is fitted to its cluster again.
        let shown = |(plan, prepared): (&Plan, Plan)| Plan { dns: prepared.dns, skip: prepared.skip, ..plan.clone() };
        print(&plans.iter().zip(prepared).map(shown).collect::<Vec<_>>(), format).map(|()| Exit::AsExpected)
    })
}

/// Each plan as a scenario file of its own, under an outline in comments.
fn print(plans: &[Plan], format: Format) -> Result<()> {
    plans.iter().for_each(Plan::learn_secrets);
    let document = |plan: &Plan| {
        let skip = plan.skip.iter().map(|reason| format!("skipped: {reason}"));
        let objects = plan.dns.objects().map(|object| format!("topology: {}", crate::dns::manifest::title(object)));
        let notes = plan.dns.notes.iter().map(|note| format!("topology: {note}"));
        let setup =
            skip.chain(objects).chain(notes).chain(plan.setup.iter().map(|step| format!("setup: {}", step.action)));
        let steps = plan.steps.iter().enumerate().map(|(index, step)| format!("{}. {}", index + 1, step.action));
        let fate = if plan.skip.is_some() { "be skipped".to_owned() } else { plan.expect.verdict().to_string() };
        let title = format!("{}, expected to {fate}", plan.label());
        let outline: String =
            setup.chain(steps).map(|line| format!("#   {}\n", printable(&hide(&line)).replace('\n', "\\n"))).collect();
        format!("---\n# {title}\n{outline}{}", plan.redacted_yaml())
    };
    let described = |plan: &Plan| {
        let actions = plan.setup.iter().chain(&plan.steps).map(|step| &step.action);
        let commands: Vec<_> =
            actions.filter(|it| matches!(it, Action::Run(_))).map(|it| hide(&it.to_string())).collect();
        let stand_ins: Vec<_> = plan.stand_ins.iter().chain(&plan.dns.notes).map(|note| hide(note)).collect();
        json!({
            "scenario": plan.name, "variant": plan.variant, "params": plan.redacted_params(), "commands": commands,
            "standIns": stand_ins, "plan": plan.redacted_json(),
        })
    };
    print_either(
        format,
        &plans.iter().map(document).collect::<String>(),
        json!({"plans": plans.iter().map(described).collect::<Vec<_>>()}),
    )
}
