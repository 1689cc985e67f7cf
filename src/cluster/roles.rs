//! Finds the DNS objects of a cluster by what they are. The rules are those for manifests, and so read JSON.

use std::collections::BTreeMap;
use std::net::IpAddr;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::ResourceExt;
use kube::core::Selector;
use serde::Deserialize;
use serde_json::Value;

use super::api::{Api, ObjectId, PodState, SYSTEM_NAMESPACE};
use crate::dns::manifest;
use crate::dns::manifest::dns::{self, KeyRef, Program, Server};

/// The cluster's DNS as it is now: the Service on port 53, and what stands behind it.
pub struct Dns<'a> {
    api: &'a Api,
    service: Option<Service>,
    namespace: String,
    labels: BTreeMap<String, String>,
}

impl<'a> Dns<'a> {
    /// Without such a Service, the pods are those with the customary label.
    pub async fn find(api: &'a Api) -> Result<Self> {
        Self::behind(api, &[]).await
    }

    /// A Service that is among these name servers of a pod wins over any other on port 53.
    pub async fn behind(api: &'a Api, name_servers: &[IpAddr]) -> Result<Self> {
        let services = api.list("services", None, "").await?;
        let is_asked = |service: &&Value| {
            manifest::addresses(service, "spec/clusterIPs").iter().any(|address| name_servers.contains(address))
        };
        let service = dns::main_service(services.iter().filter(is_asked)).or_else(|| dns::main_service(&services));
        let service = service.map(Service::deserialize).transpose()?;
        let namespace = service.as_ref().and_then(ResourceExt::namespace).unwrap_or(SYSTEM_NAMESPACE.to_owned());
        let selector = service.as_ref().and_then(|service| service.spec.as_ref()?.selector.clone());
        let labels = selector.unwrap_or_else(|| [("k8s-app".to_owned(), "kube-dns".to_owned())].into());
        Ok(Self { api, service, namespace, labels })
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn service(&self) -> Result<&Service> {
        self.service.as_ref().context("no Service serves DNS on port 53")
    }

    /// Those that are not being deleted.
    pub async fn pods(&self) -> Result<Vec<Pod>> {
        let selector = Selector::from_iter(self.labels.clone()).to_string();
        let pods = self.api.of::<Pod>().list(Some(&self.namespace), &selector).await?;
        Ok(pods.into_iter().filter(|pod| !pod.is_terminating()).collect())
    }

    pub async fn workloads(&self) -> Result<Vec<Value>> {
        let selected =
            |workload: &Value| self.labels.iter().all(|(key, value)| dns::pod_labels(workload)[key] == *value);
        let mut found = Vec::new();
        for kind in ["deployments", "daemonsets"] {
            found.extend(self.api.list(kind, Some(&self.namespace), "").await?.into_iter().filter(selected));
        }
        Ok(found)
    }

    /// The first, if there are several.
    pub async fn workload(&self) -> Result<Value> {
        self.workloads().await?.into_iter().next().context("no Deployment or DaemonSet runs the DNS pods")
    }

    /// The first DaemonSet that serves DNS on the nodes' own network, and is not behind the Service.
    pub async fn cache(&self) -> Result<Value> {
        let service = self.service.as_ref().map(serde_json::to_value).transpose()?;
        let is_cache = |workload: &Value| {
            let server = Server::of(workload);
            let is_behind = service.as_ref().is_some_and(|service| dns::leads_to(service, workload));
            server.program != Program::Other && server.pod()["hostNetwork"] == true && !is_behind
        };
        self.api.list("daemonsets", None, "").await?.into_iter().find(is_cache).context("there is no node-local cache")
    }

    /// The ConfigMap with the Corefile that the workload reads.
    pub async fn config(&self) -> Result<Value> {
        Ok(self.corefile().await?.0)
    }

    /// That ConfigMap, and the Corefile's key in it.
    pub async fn corefile(&self) -> Result<(Value, String)> {
        let workload = self.workload().await?;
        for KeyRef { config_map, key } in Server::of(&workload).corefile_keys() {
            let config = self.api.find(&ObjectId::new("configmap", &self.namespace, config_map)).await?;
            if let Some(config) = config.filter(|config| config["data"][&key].is_string()) {
                return Ok((config, key));
            }
        }
        anyhow::bail!("{} mounts no ConfigMap with a Corefile", ObjectId::of(&workload))
    }
}
