//! The rule on EndpointSlices.

use super::input::{Input, Workload};
use super::report::{Place, Report, Rule};
use super::texts::Corefile;
use crate::dns::corefile::Version;
use crate::dns::manifest::dns::Program;
use crate::dns::manifest::{self, rbac};
use crate::model::Diagnostic;

const RULE: Rule = Rule::EndpointslicePermission;
const FIRST: Version = Version::FIRST_WITH_ENDPOINT_SLICES;

pub fn endpoint_slices(
    input: &Input<'_>,
    workload: &Workload<'_>,
    corefile: Option<&Corefile<'_>>,
    report: &mut Report,
) {
    let (server, title) = (&workload.server, workload.title());
    // With these options it needs no endpoints, or is somebody else than its pod's account.
    let needs_none = corefile.map(|corefile| &corefile.loaded).is_some_and(|loaded| {
        let exempt = ["noendpoints", "kubeconfig", "endpoint"];
        (loaded.uses("kubernetes").next().is_some() || !loaded.is_open())
            && loaded.uses("kubernetes").all(|plugin| exempt.iter().any(|option| plugin.option(option).is_some()))
    });
    if server.program != Program::CoreDns || needs_none || workload.version.is_some_and(|version| version < FIRST) {
        return;
    }

    let bindings = input.all_near(workload, ("ClusterRoleBinding", ""), |binding| rbac::binds(binding, server));
    let (mut roles, mut unseen) = (Vec::new(), None);
    for binding in bindings.iter().map(|binding| &binding.value) {
        let role = input
            .near(workload, ("ClusterRole", manifest::text_at(binding, "roleRef/name")), |role| {
                rbac::is_role_of(role, binding)
            })
            .pop();
        match role.filter(|role| role.value["aggregationRule"].is_null()) {
            Some(role) => roles.push(role),
            None if binding["roleRef"]["name"] == "cluster-admin" => return,
            None => unseen = Some(manifest::text_at(binding, "roleRef/name")),
        }
    }
    let is_granted =
        |verb| roles.iter().any(|role| rbac::allows(&role.value, verb, "discovery.k8s.io", "endpointslices"));
    if is_granted("list") && is_granted("watch") {
        return;
    }
    // The role that grants Services is the one that was meant to grant the rest.
    let main = roles.iter().find(|role| rbac::allows(&role.value, "list", "", "services"));
    let reason = match (main, unseen, workload.version) {
        (_, Some(name), _) => format!("the rules of clusterrole/{name} are not in the input"),
        (None, ..) => format!("the ClusterRole and binding of {title} are not in the input"),
        (Some(_), _, None) => format!("{title} lacks the permission, which CoreDNS needs from {FIRST}: give --coredns"),
        (Some(role), _, Some(version)) => {
            let problem = Diagnostic::new(format!(
                "CoreDNS {version} must list and watch EndpointSlices, and {} does not allow it: no pod gets ready",
                manifest::title(&role.value)
            ))
            .help("add the rule {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}");
            return report.error(RULE, Place::of(role, "rules"), problem);
        }
    };
    report.cannot_tell(RULE, reason);
}
