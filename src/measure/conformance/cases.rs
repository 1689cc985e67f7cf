//! The questions about records and the protocol, each with its whole answer.

use std::net::IpAddr;

use anyhow::Result;
use hickory_proto::rr::Name;
use hickory_proto::rr::RecordType::{self, A, AAAA, CNAME, PTR, SRV, TXT};

use super::examiners::Examiners;
use super::fixture::{self, Family, Fixture, PORTS};
use super::pod::Part;
use super::routes::Routes;
use super::tally::Tally;
use super::want::{Case, Data, Want};
use crate::dns::corefile::Loaded;
use crate::model::{Clause, text};

/// The target of the Service `alias`. Only its CNAME is asked for, so nobody looks it up.
pub const FOREIGN_NAME: &str = "www.dnsdrill.example.";
const SCHEMA_VERSION: &str = "1.1.0";
const CUSTOMARY_TTL: u32 = 30;

/// All that the right answers follow from.
pub struct World<'a> {
    pub fixture: &'a Fixture<'a>,
    pub pods: &'a Examiners,
    pub zone: &'a str,
    pub corefile: Option<Loaded>,
}

type Cases = Vec<(Clause, Case)>;

pub fn address_type(family: Family) -> RecordType {
    if family == Family::V4 { A } else { AAAA }
}

fn has_pod_records(corefile: &Loaded) -> bool {
    let mut modes = corefile.uses("kubernetes").filter_map(|plugin| plugin.option("pods"));
    modes.any(|pods| matches!(pods.argument(0), "insecure" | "verified"))
}

impl World<'_> {
    pub fn cases(&self, tally: &mut Tally) -> Cases {
        let mut cases = Cases::new();
        for family in [Family::V4, Family::V6] {
            self.of_family(family, &mut cases, tally);
        }
        self.services(&mut cases);
        self.of_pods(&mut cases, tally);
        self.protocol(&mut cases);
        cases
    }

    fn name(&self, service: &str) -> String {
        self.fixture.name(service, self.zone)
    }

    /// Those of a headless Service's ready endpoints.
    fn addresses(&self, service: &str, family: Family) -> Data {
        let ready = fixture::slices(service).into_iter().flatten().filter(|member| member.ready);
        ready.map(|member| self.fixture.address(family, member.number).to_string()).collect()
    }

    /// A question for addresses of the cluster's primary family.
    fn primary(&self, name: &str, want: Want) -> Case {
        Case::new(self.name(name), address_type(self.fixture.primary()), want)
    }

    fn whole(&self, service: &str) -> Case {
        self.primary(service, Want::Exactly(self.addresses(service, self.fixture.primary())))
    }

    fn of_family(&self, family: Family, cases: &mut Cases, tally: &mut Tally) {
        use Clause::*;
        let clauses = match family {
            Family::V4 => [ClusterIpA, ClusterIpPtr, HeadlessA, HostnameA, HeadlessPtr],
            Family::V6 => [ClusterIpAaaa, ClusterIpPtr6, HeadlessAaaa, HostnameAaaa, HeadlessPtr6],
        };
        let Some(cluster_ip) = self.fixture.cluster_ips.iter().find(|address| Family::of(address) == family) else {
            return clauses
                .into_iter()
                .for_each(|clause| tally.skip(clause, format!("the cluster has no {}", family.name())));
        };
        let [of_service, service_pointer, of_headless, of_hostname, endpoint_pointer] = clauses;
        let ask = |name: &str, want| Case::new(self.name(name), address_type(family), want);
        let reverse = |address: IpAddr, want| Case::new(Name::from(address), PTR, want);
        cases.extend([
            (of_service, ask("cluster-ip", Want::exactly([cluster_ip]))),
            (service_pointer, reverse(*cluster_ip, Want::exactly([self.name("cluster-ip")]))),
            (of_headless, ask("headless", Want::Exactly(self.addresses("headless", family)))),
            (of_hostname, ask("twin.twins", Want::Exactly(self.addresses("twins", family)))),
        ]);
        for member in fixture::slices("headless").concat() {
            let address = self.fixture.address(family, member.number);
            let name = format!("{}.headless", member.hostname.unwrap_or_default());
            cases.push((of_hostname, ask(&name, Want::exactly([address]))));
            cases.push((endpoint_pointer, reverse(address, Want::Among(self.name(&name)))));
        }
    }

    fn services(&self, cases: &mut Cases) {
        use Clause::*;
        for (port_name, protocol, port) in PORTS {
            let srv = |service: &str, targets: &[&str]| {
                let name = self.name(&format!("_{port_name}._{}.{service}", protocol.to_lowercase()));
                Case::new(
                    name,
                    SRV,
                    Want::exactly(targets.iter().map(|target| format!("{port} {}", self.name(target)))),
                )
            };
            cases.push((ClusterIpSrv, srv("cluster-ip", &["cluster-ip"])));
            cases.push((HeadlessSrv, srv("headless", &["one.headless", "two.headless"])));
            cases.push((NotReady, srv("mixed", &["up.mixed"])));
        }
        let (fixture, kind) = (self.fixture, address_type(self.fixture.primary()));
        let (alias, target) = (self.name("inner-alias"), self.name("unnamed"));
        let chain = [format!("{alias} CNAME {target}"), format!("{target} {kind} {}", fixture.single_ips[0])];
        let api = format!("kubernetes.default.svc.{}.", self.zone);
        cases.extend([
            (SchemaVersion, Case::new(format!("dns-version.{}.", self.zone), TXT, Want::exactly([SCHEMA_VERSION]))),
            (ApiService, Case::new(api, address_type(Family::of(&fixture.api_ip)), Want::exactly([fixture.api_ip]))),
            (UnnamedPort, Case::new(self.name("_http._tcp.unnamed"), SRV, Want::Nothing)),
            (SeveralSlices, self.whole("sliced")),
            (NotReady, self.whole("mixed")),
            (NotReady, self.primary("down.mixed", Want::Nothing)),
            (NoneReady, self.primary("unpublished", Want::NxDomain)),
            (ExternalName, Case::new(self.name("alias"), CNAME, Want::exactly([FOREIGN_NAME]))),
            (ExternalNameTarget, self.primary("inner-alias", Want::exactly(chain))),
        ]);
    }

    fn of_pods(&self, cases: &mut Cases, tally: &mut Tally) {
        let kinds =
            [(Part::Examiner, "pods", Clause::PodSubdomain), (Part::Configured, "published", Clause::PublishNotReady)];
        for (part, service, clause) in kinds {
            // Each pod's name is asked from every node, so a few stand for all.
            for pod in self.pods.of(part).take(3) {
                cases.extend(pod.addresses.iter().filter(|address| self.has(address)).map(|address| {
                    let name = self.name(&format!("{}.{service}", pod.name));
                    (clause, Case::new(name, address_type(Family::of(address)), Want::exactly([address])))
                }));
            }
            let all = self.pods.of(part).flat_map(|pod| &pod.addresses);
            let primary = all.filter(|address| Family::of(address) == self.fixture.primary());
            cases.push((clause, self.primary(service, Want::exactly(primary))));
        }

        match &self.corefile {
            None => tally.skip(Clause::PodRecord, "there is no Corefile that says whether pod records are on"),
            Some(corefile) if !has_pod_records(corefile) => {
                tally.skip(Clause::PodRecord, "the Corefile leaves pod records off")
            }
            // `pods verified` knows a pod by its first address alone.
            Some(_) => cases.extend(self.pods.of(Part::Examiner).filter_map(|pod| pod.addresses.first()).take(1).map(
                |address| {
                    let label = address.to_string().replace(['.', ':'], "-");
                    let name = format!("{label}.{}.pod.{}.", self.fixture.site.namespace, self.zone);
                    (Clause::PodRecord, Case::new(name, address_type(Family::of(address)), Want::exactly([address])))
                },
            )),
        }
    }

    /// Whether Services have this address's family.
    fn has(&self, address: &IpAddr) -> bool {
        self.fixture.cluster_ips.iter().any(|own| Family::of(own) == Family::of(address))
    }

    fn protocol(&self, cases: &mut Cases) {
        use Clause::*;
        let primary = self.fixture.primary();
        let lacking = |want| Case::new(self.name("unnamed"), if primary == Family::V4 { AAAA } else { A }, want);
        let soa = || Want::Soa(format!("{}.", self.zone));
        let shouted = format!(
            "{}.{}.SVC.{}.",
            self.fixture.site.service("LeTtErS"),
            self.fixture.site.namespace,
            self.zone.to_uppercase()
        );
        cases.extend([
            (NxDomain, self.primary("absent", Want::NxDomain)),
            (NoData, lacking(Want::NoData)),
            (NegativeSoa, self.primary("absent", soa())),
            (NegativeSoa, lacking(soa())),
            (LetterCase, Case::new(shouted, address_type(primary), Want::exactly([self.fixture.single_ips[1]]))),
            (Ttl, self.primary("unnamed", Want::TtlAtMost(CUSTOMARY_TTL))),
            (Truncation, self.primary("large", Want::Truncated)),
            (LargeOverTcp, self.whole("large")),
            (Edns, self.primary("medium", Want::WholeWithEdns(self.addresses("medium", primary)))),
        ]);
    }
}

/// The form of an assigned hostname is free, so it is taken from the SRV records, and must lead to its one endpoint.
pub async fn assigned_hostnames(
    fixture: &Fixture<'_>,
    zone: &str,
    routes: &mut Routes<'_>,
    tally: &mut Tally,
) -> Result<()> {
    let clause = Clause::AssignedHostname;
    let (family, service) = (fixture.primary(), fixture.name("anonymous", zone));
    let members = fixture::slices("anonymous").concat();
    let expected = text::list(members.iter().map(|member| fixture.address(family, member.number)), "and");
    let srv = Case::new(format!("_http._tcp.{service}"), SRV, Want::AnyReply);
    let question = format!("the address of each target of SRV {}", srv.name);
    tally.skip(clause, "no server replies");

    let all = routes.all.clone();
    let heard = routes.ask(&all.iter().map(|route| (route, clause, &srv)).collect::<Vec<_>>()).await?;
    let mut follow_ups = Vec::new();
    for (route, heard) in all.iter().zip(&heard) {
        let data = heard.as_ref().map(|reply| srv.data(reply)).unwrap_or_default();
        let targets: Vec<&str> = data.iter().filter_map(|data| data.rsplit(' ').next()).collect();
        if targets.is_empty() || !targets.iter().all(|target| target.ends_with(&format!(".{service}"))) {
            tally.compare(clause, &route.place, &question, expected.clone(), srv.judge(heard).1.got);
        } else {
            follow_ups
                .extend(targets.iter().map(|target| (route, Case::new(target, address_type(family), Want::AnyReply))));
        }
    }
    let heard = routes.ask(&follow_ups.iter().map(|(route, case)| (*route, clause, case)).collect::<Vec<_>>()).await?;
    let got: Vec<_> =
        follow_ups.iter().zip(&heard).map(|((route, case), heard)| (&route.place, case.judge(heard).1.got)).collect();
    for of_route in got.chunk_by(|a, b| a.0 == b.0) {
        let mut addresses: Vec<&String> = of_route.iter().map(|(_, got)| got).collect();
        addresses.sort();
        tally.compare(clause, of_route[0].0, &question, expected.clone(), text::list(addresses, "and"));
    }
    Ok(())
}

#[cfg(test)]
#[rstest::rstest]
#[case(". {\n kubernetes {\n pods verified\n }\n}", true)]
#[case(". {\n kubernetes { pods insecure\n }\n}", true)]
#[case(". {\n kubernetes {\n pods disabled\n }\n}", false)]
#[case("(unused) {\n pods insecure\n}\n. {\n kubernetes\n}", false)]
fn pod_records_are_demanded_only_where_the_plugin_has_them_on(#[case] corefile: &str, #[case] is_on: bool) {
    assert_eq!(has_pod_records(&Loaded::alone(corefile)), is_on);
}
