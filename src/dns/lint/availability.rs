//! The rules on how many replicas there are, where they run, and what takes them away.

use serde_json::Value;

use super::input::{Input, Workload};
use super::report::{Place, Report, Rule};
use super::texts::Corefile;
use crate::dns::manifest::dns::{self, POD, Program};
use crate::dns::manifest::{self, list_at, text_at};
use crate::model::Diagnostic;

/// Replicas that are apart end the blackout, but a dead one keeps its share of the queries for over a minute.
const AND_A_CACHE: &str =
    "and, to spare the queries that go to a dead replica, add a cache on each node that forwards with `force_tcp`";

struct Subject<'a> {
    input: &'a Input<'a>,
    workload: &'a Workload<'a>,
    value: &'a Value,
    title: String,
}

pub fn lint(input: &Input<'_>, workload: &Workload<'_>, corefile: Option<&Corefile<'_>>, report: &mut Report) {
    let subject = Subject { input, workload, value: workload.server.workload, title: workload.title() };
    let services = input.services(workload);
    let is_node_local = workload.server.program == Program::NodeCache || corefile.is_some_and(Corefile::is_node_local);
    if !is_node_local {
        subject.readiness(report);
    }
    if subject.value["kind"] == "DaemonSet" {
        let stays_on_node = services.iter().any(|service| service.value["spec"]["internalTrafficPolicy"] == "Local");
        return subject.daemon_set_rollout(is_node_local || stays_on_node, report);
    }

    let shares_service = |other: &Value| {
        manifest::title(other) != subject.title && services.iter().any(|service| dns::leads_to(&service.value, other))
    };
    let replicas = match input.near(workload, ("server", ""), shares_service).first() {
        Some(other) => Err(Diagnostic::new(format!(
            "{} and {} stand behind one Service",
            subject.title,
            manifest::title(&other.value)
        ))),
        None => subject.replicas(),
    };
    match &replicas {
        Ok((count @ ..=1, place)) => {
            let said = if *count == 1 { "one replica, so DNS is gone whenever its node is" } else { "no replica" };
            let problem = Diagnostic::new(format!("{} has {said}", subject.title))
                .help(format!("set `replicas: 2`, on different nodes, {AND_A_CACHE}"));
            report.warn(Rule::SingleReplica, place.clone(), problem);
        }
        Ok(_) => {}
        Err(reason) => report.cannot_tell(Rule::SingleReplica, &reason.message),
    }
    let count = replicas.as_ref().map(|(count, _)| *count);
    if !count.is_ok_and(|count| count <= 1) {
        subject.spread(count.ok(), report);
    }
    subject.budget(count.ok(), !services.is_empty(), report);
    subject.rollout(count, report);
}

/// A count or a percentage of `total`, rounded as Kubernetes does for that field.
fn amount(value: &Value, total: u64, round_up: bool) -> Option<u64> {
    let percent = || value.as_str()?.strip_suffix('%')?.parse::<u64>().ok()?.checked_mul(total);
    value.as_u64().or_else(|| percent().map(|share| if round_up { share.div_ceil(100) } else { share / 100 }))
}

impl Subject<'_> {
    fn selects_own_pods(&self, selector: &Value) -> bool {
        manifest::selects(selector, dns::pod_labels(self.value))
    }

    /// The fewest that there will be, and where that is said.
    fn replicas(&self) -> Result<(u64, Place), Diagnostic> {
        let scales_it = |scaler: &Value| scaler["spec"]["scaleTargetRef"]["kind"] == self.value["kind"];
        if let Some(scaler) = self.input.near(self.workload, ("scaler", &self.title.to_lowercase()), |_| true).pop() {
            return Err(Diagnostic::new(format!(
                "{} scales {} with the cluster",
                manifest::title(&scaler.value),
                self.title
            )));
        }
        let (object, key) = match self
            .input
            .near(self.workload, ("HorizontalPodAutoscaler", manifest::name(self.value)), scales_it)
            .pop()
        {
            Some(scaler) => (scaler, "minReplicas"),
            None => (self.workload.object, "replicas"),
        };
        let count = object.value["spec"].get(key).filter(|count| !count.is_null()).map_or(Some(1), Value::as_u64);
        let count = count
            .ok_or_else(|| Diagnostic::new(format!("{key} of {} is not a number", manifest::title(&object.value))))?;
        Ok((count, Place::of(object, &format!("spec/{key}"))))
    }

    fn spread(&self, replicas: Option<u64>, report: &mut Report) {
        let pod = self.workload.server.pod();
        let terms =
            |when| list_at(pod, &format!("affinity/podAntiAffinity/{when}DuringSchedulingIgnoredDuringExecution"));
        let constraints = list_at(pod, "topologySpreadConstraints");
        let keeps_apart = |constraint: &Value| {
            constraint["whenUnsatisfiable"] != "ScheduleAnyway"
                && constraint["maxSkew"].as_u64().unwrap_or(1) < replicas.unwrap_or(2)
                && self.selects_own_pods(&constraint["labelSelector"])
        };
        // The scheduler never gives two pods the same port of a node.
        let mut ports = list_at(pod, "containers").iter().flat_map(|container| list_at(container, "ports"));
        if terms("required").iter().any(|term| self.selects_own_pods(&term["labelSelector"]))
            || constraints.iter().any(keeps_apart)
            || ports.any(|port| pod["hostNetwork"] == true || port["hostPort"].as_u64() > Some(0))
        {
            return;
        }
        let (path, cause) = if !terms("required").is_empty() {
            ("/affinity/podAntiAffinity", "its anti-affinity does not select its own pods")
        } else if !terms("preferred").is_empty() {
            ("/affinity/podAntiAffinity", "its anti-affinity is only a preference, which yields while few nodes are up")
        } else if !constraints.is_empty() {
            ("/topologySpreadConstraints", "its spread constraints allow that")
        } else {
            ("", "nothing keeps them apart")
        };
        let problem = Diagnostic::new(format!("all replicas of {} may land on one node: {cause}", self.title)).help(
format!("add a topologySpreadConstraint on kubernetes.io/hostname with `whenUnsatisfiable: DoNotSchedule`, {AND_A_CACHE}"),
        );
        report.warn(Rule::ReplicasShareNode, self.workload.place(&format!("{POD}{path}")), problem);
    }

    /// That an object is absent means something only in an input that looks like a whole installation.
    fn budget(&self, replicas: Option<u64>, has_service: bool, report: &mut Report) {
        let (title, rule) = (&self.title, Rule::NoDisruptionBudget);
        let (budgets, covers) =
            (("PodDisruptionBudget", ""), |it: &Value| self.selects_own_pods(&it["spec"]["selector"]));
        let mut covering = self.input.near(self.workload, budgets, covers);
        let Some(budget) = covering.pop() else {
            if self.input.lacks_budgets {
                return report.cannot_tell(rule, "the budgets could not be read");
            }
            if !has_service && self.input.near(self.workload, budgets, |_| true).is_empty() {
                let reason = format!("the input has neither the Service of {title} nor any budget: it may be a part");
                return report.cannot_tell(rule, reason);
            }
            let problem = Diagnostic::new(format!(
                "no PodDisruptionBudget in the input covers {title}, so drains may evict every replica at once"
            ))
            .help("add one with `maxUnavailable: 1`, and run two replicas or more");
            return report.warn(rule, self.workload.place("metadata/name"), problem);
        };
        if let Some(other) = covering.iter().find(|it| manifest::name(&it.value) != manifest::name(&budget.value)) {
            let (one, other) = (manifest::title(&budget.value), manifest::title(&other.value));
            let problem =
                Diagnostic::new(format!("{one} and {other} both cover {title}, so the API refuses every eviction"));
            report.warn(Rule::BudgetBlocksDrain, Place::of(budget, "spec"), problem.help("keep one of them"));
        }
        // Where the count is open, only what allows every eviction at any count is sure to.
        let (spec, total) = (&budget.value["spec"], replicas.unwrap_or(u32::MAX.into()));
        let allows_all = amount(&spec["maxUnavailable"], total, true).is_some_and(|allowed| allowed >= total)
            || amount(&spec["minAvailable"], total, true) == Some(0);
        if allows_all {
            let problem = Diagnostic::new(format!(
                "{} lets drains evict every replica of {title} at once",
                manifest::title(&budget.value)
            ))
            .help("write `maxUnavailable: 1`, and run two replicas or more");
            report.warn(rule, Place::of(budget, "spec"), problem);
        }
        // With one replica, a budget that keeps it does what it is for.
        let keeps_all = amount(&spec["minAvailable"], total, true).is_some_and(|kept| kept >= total.max(2));
        if keeps_all || amount(&spec["maxUnavailable"], total, true) == Some(0) && total > 0 {
            let budget_title = manifest::title(&budget.value);
            let problem = Diagnostic::new(format!(
                "{budget_title} allows no eviction, so the drain of a node with a pod of {title} never ends"
            ));
            report.warn(Rule::BudgetBlocksDrain, Place::of(budget, "spec"), problem.help("write `maxUnavailable: 1`"));
        }
    }

    fn rollout(&self, replicas: Result<u64, &Diagnostic>, report: &mut Report) {
        let (title, strategy) = (&self.title, &self.value["spec"]["strategy"]);
        let fix = "run two replicas or more, and use RollingUpdate with a maxUnavailable below their number";
        if strategy["type"] == "Recreate" {
            let problem =
                Diagnostic::new(format!("a rollout of {title} stops every old pod before it starts a new one"))
                    .help(fix);
            return report.warn(Rule::RolloutToZero, self.workload.place("spec/strategy/type"), problem);
        }
        let default = if self.value["kind"] == "StatefulSet" { Value::from(1) } else { Value::from("25%") };
        let limit = strategy.pointer("/rollingUpdate/maxUnavailable").unwrap_or(&default);
        let empties = |total| amount(limit, total, false).map(|allowed| allowed >= total);
        // Whatever holds for one replica and for many holds for any count.
        let verdict = match replicas {
            Ok(0) => return,
            Ok(total) => empties(total).ok_or_else(|| format!("maxUnavailable of {title} is not a number")),
            Err(reason) => empties(1).filter(|few| empties(1000) == Some(*few)).ok_or_else(|| reason.message.clone()),
        };
        match verdict {
            Ok(true) => {
                let limit = limit.as_str().map_or(limit.to_string(), str::to_owned);
                let problem =
                    Diagnostic::new(format!("a rollout of {title} may stop every replica: maxUnavailable is {limit}"))
                        .help(fix);
                report.warn(
                    Rule::RolloutToZero,
                    self.workload.place("spec/strategy/rollingUpdate/maxUnavailable"),
                    problem,
                );
            }
            Ok(false) => {}
            Err(reason) => report.cannot_tell(Rule::RolloutToZero, reason),
        }
    }

    fn daemon_set_rollout(&self, is_node_local: bool, report: &mut Report) {
        let (title, strategy) = (&self.title, &self.value["spec"]["updateStrategy"]);
        let share = |key: &str| amount(&strategy["rollingUpdate"][key], 100, true);
        let problem = if strategy["type"] == "OnDelete" || share("maxSurge") > Some(0) {
            return;
        } else if strategy["rollingUpdate"]["maxUnavailable"] == "100%" {
            Diagnostic::new(format!("a rollout of {title} stops its pods on all nodes at once"))
                .help("write `maxUnavailable: 1`")
        } else if is_node_local {
            Diagnostic::new(format!(
                "a rollout of {title} stops the only pod that a node asks before it starts the new one"
            ))
            .help("run two caches that share the port, each with `maxSurge: 1`, as the topology \"hardened\" does")
        } else {
            return;
        };
        report.warn(Rule::RolloutToZero, self.workload.place("spec/updateStrategy"), problem);
        report.findings.last_mut().into_iter().for_each(|finding| finding.show("rollout-of-a-daemonset"));
    }

    fn readiness(&self, report: &mut Report) {
        let (server, title) = (&self.workload.server, &self.title);
        let fix = "probe /ready on port 8181, which the `ready` plugin of CoreDNS 1.5.0 and later serves";
        let path = server.container_path();
        if list_at(server.pod(), "containers").iter().all(|container| container["readinessProbe"].is_null()) {
            let problem =
                Diagnostic::new(format!("{title} has no readiness probe, so a pod gets queries before it can answer"))
                    .help(fix);
            return report.warn(Rule::NoReadinessProbe, self.workload.place(&path), problem);
        }
        if server.program == Program::CoreDns && text_at(server.container(), "readinessProbe/httpGet/path") == "/health"
        {
            let problem =
                Diagnostic::new(format!("{title} probes /health for readiness, which says yes even without the API"));
            report.warn(
                Rule::NoReadinessProbe,
                self.workload.place(&format!("{path}/readinessProbe")),
                problem.help(fix),
            );
        }
    }
}
