//! The rules on how many replicas there are, where they run, and what takes them away.

use serde_json::Value;

use super::input::{Input, Text, Workload};
use super::report::{Place, Report, Rule};
use crate::dns::manifest::dns::{self, POD, Program};
use crate::dns::manifest::{self, list_at, text_at};
use crate::model::Diagnostic;

struct Subject<'a> {
    input: &'a Input<'a>,
    workload: &'a Workload<'a>,
    value: &'a Value,
    title: String,
}

pub fn lint(
    input: &Input<'_>,
    workload: &Workload<'_>,
    all: &[Workload<'_>],
    corefile: Option<&Text<'_>>,
    report: &mut Report,
) {
    let subject = Subject { input, workload, value: workload.server.workload, title: workload.title() };
    let services = input.near(workload, |object| dns::is_service(object) && dns::leads_to(object, subject.value));
    let is_node_local = workload.server.program == Program::NodeCache || corefile.is_some_and(Text::is_node_local);
    if !is_node_local {
        subject.readiness(corefile, report);
    }
    if subject.value["kind"] == "DaemonSet" {
        let stays_on_node = services.iter().any(|service| service.value["spec"]["internalTrafficPolicy"] == "Local");
        return subject.daemon_set_rollout(is_node_local || stays_on_node, report);
    }

    let shares_service = |other: &&Workload<'_>| {
        manifest::title(other.server.workload) != subject.title
            && services.iter().any(|service| dns::leads_to(&service.value, other.server.workload))
    };
    let replicas = match all.iter().find(shares_service) {
        Some(other) => {
            Err(Diagnostic::new(format!("{} and {} stand behind one Service", subject.title, other.title())))
        }
        None => subject.replicas(),
    };
    match &replicas {
        Ok((count @ ..=1, place)) => {
            let said = if *count == 1 { "one replica, so DNS is gone whenever its node is" } else { "no replica" };
            let problem = Diagnostic::new(format!("{} has {said}", subject.title)).help("set `replicas: 2`, or more");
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
        let scales_it = |object: &Value| {
            let target = &object["spec"]["scaleTargetRef"];
            object["kind"] == "HorizontalPodAutoscaler"
                && manifest::share_namespace(object, self.value)
                && (&target["kind"], text_at(target, "name")) == (&self.value["kind"], manifest::name(self.value))
        };
        let targets_it = |object: &Value| {
            let containers = list_at(object, &format!("{POD}/containers"));
            let words = containers.iter().flat_map(|it| list_at(it, "command").iter().chain(list_at(it, "args")));
            let target = format!("--target={}", self.title);
            words.filter_map(Value::as_str).any(|word| word.eq_ignore_ascii_case(&target))
        };
        if let Some(scaler) = self.input.near(self.workload, targets_it).pop() {
            return Err(Diagnostic::new(format!(
                "{} scales {} with the cluster",
                manifest::title(&scaler.value),
                self.title
            )));
        }
        let (object, key) = match self.input.near(self.workload, scales_it).pop() {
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
            "add a topologySpreadConstraint on kubernetes.io/hostname with DoNotSchedule, or require anti-affinity",
        );
        report.warn(Rule::ReplicasShareNode, self.workload.place(&format!("{POD}{path}")), problem);
    }

    /// That an object is absent means something only in an input that looks like a whole installation.
    fn budget(&self, replicas: Option<u64>, has_service: bool, report: &mut Report) {
        let (title, rule) = (&self.title, Rule::NoDisruptionBudget);
        let is_budget = |object: &Value| object["kind"] == "PodDisruptionBudget";
        let covers = |object: &Value| {
            is_budget(object)
                && manifest::share_namespace(object, self.value)
                && self.selects_own_pods(&object["spec"]["selector"])
        };
        let Some(budget) = self.input.near(self.workload, covers).pop() else {
            if !has_service && self.input.near(self.workload, is_budget).is_empty() {
                let reason = format!("the input has neither the Service of {title} nor any budget: it may be a part");
                return report.cannot_tell(rule, reason);
            }
            let problem = Diagnostic::new(format!(
                "no PodDisruptionBudget in the input covers {title}, so drains may evict every replica at once"
            ))
            .help("add one with `maxUnavailable: 1`, and run two replicas or more");
            return report.warn(rule, self.workload.place("metadata/name"), problem);
        };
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
    }

    fn rollout(&self, replicas: Result<u64, &Diagnostic>, report: &mut Report) {
        let (title, strategy) = (&self.title, &self.value["spec"]["strategy"]);
        let fix = "use RollingUpdate with `maxUnavailable: 0`, or with 1 and two replicas or more";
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
            Diagnostic::new(format!("a rollout of {title} stops the only pod that a node asks before it starts the new one")).help("use `type: OnDelete` and replace the pods on drained nodes, or `maxSurge: 1` where two can share a node")
        } else {
            return;
        };
        // No built-in scenario rolls out a DaemonSet.
        report.warn(Rule::RolloutToZero, self.workload.place("spec/updateStrategy"), problem);
        report.findings.last_mut().into_iter().for_each(|finding| finding.scenario = None);
    }

    fn readiness(&self, corefile: Option<&Text<'_>>, report: &mut Report) {
        let (server, title) = (&self.workload.server, &self.title);
        let fix = "probe /ready on port 8181, which the `ready` plugin of CoreDNS 1.5.0 and later serves";
        let path = server.container_path();
        if list_at(server.pod(), "containers").iter().all(|container| container["readinessProbe"].is_null()) {
            let problem =
                Diagnostic::new(format!("{title} has no readiness probe, so a pod gets queries before it can answer"))
                    .help(fix);
            return report.warn(Rule::NoReadinessProbe, self.workload.place(&path), problem);
        }
        let place = self.workload.place(&format!("{path}/readinessProbe"));
        let lacks_plugin = corefile
            .and_then(|text| text.inspection.as_ref().ok())
            .is_some_and(|inspection| inspection.uses("ready").is_empty() && inspection.imports().is_empty());
        let is_alone = list_at(server.pod(), "containers").len() == 1;
        match text_at(server.container(), "readinessProbe/httpGet/path") {
            _ if server.program != Program::CoreDns => {}
            "/health" => {
                let problem = Diagnostic::new(format!(
                    "{title} probes /health for readiness, which says yes even without the API"
                ))
                .help(fix);
                report.warn(Rule::NoReadinessProbe, place, problem);
            }
            "/ready" if lacks_plugin && is_alone => {
                let problem =
                    Diagnostic::new(format!("{title} probes /ready, which nothing serves: no pod gets ready"))
                        .help("add `ready` to the Corefile");
                report.error(Rule::NoReadinessProbe, place, problem);
            }
            _ => {}
        }
    }
}
