//! Steps in plain words, for the plan, the progress and the report.

use std::fmt::{self, Display, Formatter};
use std::num::NonZeroU16;

use super::{Action, Claim, DeleteTarget, DnsState, Record, UpstreamMode};
use crate::model::shape::variant_name;
use crate::scenario::Pods;

impl Display for Action {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&phrase(self))?;
        match self.hold() {
            Some(Some(hold)) if !hold.0.is_zero() => write!(f, " for {hold}"),
            _ => Ok(()),
        }
    }
}

fn phrase(action: &Action) -> String {
    let some = |pods: &Pods, count: Option<NonZeroU16>| match count {
        Some(count) => format!("{count} of the {pods} pods"),
        None => format!("the {pods} pods"),
    };
    match action {
        Action::PowerOff(step) => format!("power off {}", step.node),
        Action::PowerOn(step) => format!("power on {}", step.node),
        Action::Reboot(step) => format!("reboot {}", step.node),
        Action::CutApiserver(step) => format!("cut {} off from the API", step.nodes),
        Action::StopApiserver(_) => "stop every API server".to_owned(),
        Action::DropTraffic(step) => format!(
            "{} {}{} from {} to {}{}",
            if step.reject { "reject" } else { "drop" },
            step.percent.map(|percent| format!("{percent} of ")).unwrap_or_default(),
            step.protocol.map_or("traffic".to_owned(), |protocol| variant_name(&protocol).to_uppercase()),
            step.from,
            step.to,
            step.port.map(|port| format!(", port {port}")).unwrap_or_default(),
        ),
        Action::Signal(step) => format!("send {} to {}", variant_name(&step.signal), some(&step.pods, step.count)),
        Action::Drain(step) => step.targets().map_or(action.kind(), |nodes| format!("drain {nodes}")),
        Action::NodeFile(step) => format!("replace {} on {}", step.path, step.nodes),
        Action::Upstream(step) => match (step.mode, step.delay) {
            (_, Some(delay)) => format!("delay the upstream resolver by {delay}"),
            (UpstreamMode::Drop, _) => "silence the upstream resolver".to_owned(),
            _ => "make the upstream resolver answer SERVFAIL".to_owned(),
        },
        Action::Load(step) => format!("send {} queries a second from {}", step.qps, step.nodes),
        Action::Heal(id) => format!("heal {id}"),
        Action::Apply(step) => match (&step.file, step.objects.as_slice()) {
            (Some(file), _) => format!("apply {file}"),
            (None, [_]) => "apply an object".to_owned(),
            (None, objects) => format!("apply {} objects", objects.len()),
        },
        Action::Delete(step) => match step.target() {
            Ok(DeleteTarget::Object(object)) => format!("delete {object}"),
            Ok(DeleteTarget::Pods(pods, count)) => format!("delete {}", some(pods, count)),
            Err(_) => action.kind(),
        },
        Action::Patch(step) => format!("patch {}", step.object),
        Action::Scale(step) => format!("scale {} to {}", step.object, step.replicas),
        Action::RolloutRestart(step) => format!("restart the rollout of {}", step.object),
        Action::Corefile(step) if step.restart => "edit the Corefile, and restart the rollout".to_owned(),
        Action::Corefile(_) => "edit the Corefile".to_owned(),
        Action::UpgradeCoreDns(step) => format!("upgrade CoreDNS to {}", step.to),
        Action::Record(Record::Create(name)) => format!("create the record {name}"),
        Action::Record(Record::Move(name)) => format!("move the record {name}"),
        Action::Record(Record::Delete(name)) => format!("delete the record {name}"),
        Action::RemoveNode(step) => format!("remove {} from the cluster", step.node),
        Action::JoinNode(step) => format!("join {} to the cluster", step.node),
        Action::Run(step) => format!(
            "run {} {}",
            step.script.clone().unwrap_or_else(|| format!("{:?}", step.command)),
            step.node.as_ref().map_or("on this machine".to_owned(), |node| format!("on {node}")),
        ),
        Action::Conformance(_) => "check conformance".to_owned(),
        Action::Observe(span) => format!("observe for {span}"),
        Action::WaitFor(step) => {
            step.condition().map_or(action.kind(), |claim| format!("wait up to {} until {claim}", step.timeout))
        }
        Action::Assert(step) => step.claim().map_or(action.kind(), |claim| format!("assert that {claim}")),
    }
}

impl Display for Claim<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Claim::Dns(DnsState::Healthy) => f.write_str("DNS is healthy"),
            Claim::Dns(DnsState::Failing) => f.write_str("DNS is failing"),
            Claim::RolledOut(object, _) => write!(f, "{object} is rolled out"),
            Claim::NodeReady(node, ready) => write!(f, "{node} is {}ready", if *ready { "" } else { "not " }),
            Claim::Logged(pattern, pods) => write!(f, "one of the {pods} pods has logged /{pattern}/"),
            Claim::Event { reason, message: None } => write!(f, "there is a {reason} event"),
            Claim::Event { reason, message: Some(message) } => write!(f, "a {reason} event says /{message}/"),
            Claim::PodCount { pods, node: None, count } => write!(f, "the {pods} pods number {count}"),
            Claim::PodCount { pods, node: Some(node), count } => write!(f, "the {pods} pods on {node} number {count}"),
            Claim::Field { object, path, equals, .. } => write!(f, "{path} of {object} is {equals:?}"),
        }
    }
}
