//! The names that probes ask for. The harness makes each record, and so knows its truth.

use std::collections::BTreeMap;
use std::net::{Ipv6Addr, SocketAddr};

use anyhow::{Context, Result};
use hickory_proto::rr::RecordType;
use serde_json::{Value, json};

use super::ProbeNamespace;
use crate::agent::upstream;
use crate::dns::manifest::{SERVICE_LABEL, text_at};
use crate::history::Stream;
use crate::model::{Answer, Expected, NodeSelector, QueryType, StreamSpec};
use crate::scenario::{Ask, Preset, Probe, Server};

const SERVICE: &str = "probe-service";
const HEADLESS: &str = "probe-headless";
const HEADLESS_ADDRESSES: [&str; 2] = ["192.0.2.11", "192.0.2.12"];

/// The right answer for each name that the harness has made.
pub type Truths = BTreeMap<String, Expected>;

pub fn node_name(node: NodeSelector) -> String {
    format!("{node}.")
}

fn service(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"ports": [{"name": "http", "port": 80}]}})
}

impl ProbeNamespace {
    pub fn full_name(&self, service: &str) -> String {
        format!("{service}.{}.svc.{}", self.namespace, self.domain)
    }

    /// The question that `ask: service` stands for.
    pub fn service_question(&self, truths: &Truths) -> (String, QueryType) {
        let is_ipv6 = matches!(
            truths.get(&self.full_name(SERVICE)),
            Some(Expected::Exactly(Answer::Records(records))) if records.iter().any(|record| record.parse::<Ipv6Addr>().is_ok())
        );
        (self.full_name(SERVICE), QueryType(if is_ipv6 { RecordType::AAAA } else { RecordType::A }))
    }

    /// Creates a Service that has an address and no pods, and returns the right answer for its name.
    pub async fn create_service(&self, name: &str) -> Result<Expected> {
        let created = self.api.apply(&service(name), &self.namespace).await?;
        Ok(Expected::records([text_at(&created, "spec/clusterIP")]))
    }

    /// Creates the records that probes ask for by default.
    pub async fn create_records(&self) -> Result<Truths> {
        let mut headless = service(HEADLESS);
        headless["spec"]["clusterIP"] = "None".into();
        let slice = json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4",
            "metadata": {"name": HEADLESS, "labels": {SERVICE_LABEL: HEADLESS}},
            "ports": [{"name": "http", "port": 80, "protocol": "TCP"}],
            "endpoints": HEADLESS_ADDRESSES.map(|address| json!({"addresses": [address], "conditions": {"ready": true}})),
        });
        for object in [headless, slice] {
            self.api.apply(&object, &self.namespace).await?;
        }
        Ok(Truths::from([
            (self.full_name(HEADLESS), Expected::records(HEADLESS_ADDRESSES)),
            (self.full_name(SERVICE), self.create_service(SERVICE).await?),
        ]))
    }

    /// A probe's stream for each name, on no node yet. `nodes` are those that `ask: nodes` asks for.
    pub async fn streams(&self, probe: &Probe, nodes: &[NodeSelector], truths: &Truths) -> Result<Vec<Stream>> {
        let server = match probe.server {
            Server::ResolvConf | Server::Replicas => None,
            Server::Address(address) => Some(address),
            Server::Service => {
                let address = text_at(self.dns().await?.service()?, "spec/clusterIP").parse();
                Some(SocketAddr::new(address.context("the DNS Service has no address")?, 53))
            }
        };
        let questions = self.questions(&probe.ask, nodes, truths);
        let several_names = questions.len() > 1;
        let stream = |(index, (name, query_type, expected)): (usize, (String, QueryType, Expected))| {
            let spec = StreamSpec {
                key: format!("{}_{index}", probe.name),
                server,
                each_replica: probe.server == Server::Replicas,
                name,
                query_type,
                unique: matches!(probe.ask, Ask::Preset(Preset::Unique)),
                client: probe.client,
                interval: probe.interval(),
                timeout: probe.timeout(),
            };
            Stream { several_names, baseline: probe.baseline, ..Stream::new(&probe.name, "", spec, expected.into()) }
        };
        Ok(questions.into_iter().enumerate().map(stream).collect())
    }

    fn questions(&self, ask: &Ask, nodes: &[NodeSelector], truths: &Truths) -> Vec<(String, QueryType, Expected)> {
        let known = |name: String, query_type| {
            let expected = truths.get(&name).cloned().unwrap_or(Expected::Exactly(Answer::NxDomain));
            (name, query_type, expected)
        };
        let ((service, of_services), ipv4) = (self.service_question(truths), QueryType::default());
        match ask {
            Ask::Preset(Preset::Service) => vec![known(service, of_services)],
            Ask::Preset(Preset::Headless) => vec![known(self.full_name(HEADLESS), ipv4)],
            Ask::Preset(Preset::Unique) => vec![known(format!("{}.svc.{}", self.namespace, self.domain), ipv4)],
            Ask::Preset(Preset::Nodes) => nodes.iter().map(|node| known(node_name(*node), ipv4)).collect(),
            Ask::Preset(Preset::External) => {
                let name = format!("www.{}", upstream::ZONE.trim_end_matches('.'));
                vec![(name, ipv4, Expected::records([upstream::ADDRESS]))]
            }
            Ask::Record { record } => vec![known(self.full_name(record), of_services)],
            Ask::Question { name, query_type, expect } => vec![(name.clone(), *query_type, Ask::expected(expect))],
        }
    }
}
