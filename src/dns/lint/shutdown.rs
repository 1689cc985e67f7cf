//! The rules on how a pod ends: in good order, or with its node.

use serde_json::Value;

use super::input::Workload;
use super::report::{Report, Rule};
use super::texts::Corefile;
use crate::dns::corefile::{At, duration};
use crate::dns::manifest::dns::{POD, UNREACHABLE};
use crate::model::Diagnostic;

/// Only a server behind a Service has endpoints that must be withdrawn before it stops.
pub fn lameduck(corefile: &Corefile<'_>, report: &mut Report) {
    let (loaded, title) = (&corefile.loaded, corefile.title());
    if corefile.is_import || corefile.is_node_local() {
        return;
    }
    if !loaded.is_whole() {
        return report.cannot_tell(Rule::NoLameduck, format!("{title} cannot be read"));
    }
    let times = || loaded.uses("health").filter_map(|health| Some(duration(health.option("lameduck")?.argument(0))));
    let hook = corefile.reader.map_or(&Value::Null, |reader| &reader.server.container()["lifecycle"]["preStop"]);
    if let Some(reader) = corefile.reader {
        grace_period(
            reader,
            times().flatten().fold(0.0, f64::max),
            reader.server.pre_stop_sleep().unwrap_or(0.0),
            report,
        );
    }
    if times().any(|time| time != Some(0.0)) || hook.is_object() {
        return;
    }
    let (health, kubernetes) = (loaded.uses("health").next(), loaded.uses("kubernetes").next());
    if corefile.reader.is_none() && kubernetes.is_none() {
        return report.cannot_tell(Rule::NoLameduck, format!("nothing shows that {title} serves a cluster"));
    }
    if health.is_none() && loaded.is_open() {
        return report.cannot_tell(Rule::NoLameduck, format!("{title} may import `health`"));
    }
    let problem = Diagnostic::new("without a lameduck, CoreDNS stops at once while nodes still send it queries").help(
        "give health a block with `lameduck 35s`, which outlasts conntrack's entries, and the pod `terminationGracePeriodSeconds: 45`",
    );
    report.warn(Rule::NoLameduck, corefile.place(health.or(kubernetes).map_or(At::default(), |it| it.at)), problem);
}

fn grace_period(workload: &Workload<'_>, lameduck: f64, hook: f64, report: &mut Report) {
    let grace = workload.server.termination_grace();
    let wait = lameduck + hook;
    if wait > grace {
        let problem = Diagnostic::new(format!(
            "{} is killed {grace} s into the {wait} s for which it should go on answering",
            workload.title()
        ))
        .help(format!("write `terminationGracePeriodSeconds: {}`", (wait + 10.0).ceil()));
        report.warn(Rule::GracePeriod, workload.place(&format!("{POD}/terminationGracePeriodSeconds")), problem);
    }
}

/// A DaemonSet's pod has nowhere else to go.
pub fn tolerations(workload: &Workload<'_>, report: &mut Report) {
    let Some((index, toleration)) = workload.server.toleration_of_dead_node() else { return };
    if workload.object.value["kind"] != "DaemonSet" && toleration["tolerationSeconds"].is_null() {
        let problem = Diagnostic::new(format!(
            "the pods of {} stay on a dead node for ever, and are never replaced",
            workload.title()
        ))
        .help(format!("tolerate only the taints that you mean, and {UNREACHABLE} with `tolerationSeconds: 5`"));
        report.warn(Rule::ToleratesDeadNode, workload.place(&format!("{POD}/tolerations/{index}")), problem);
    }
}
