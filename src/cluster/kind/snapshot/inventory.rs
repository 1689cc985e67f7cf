//! What a cluster holds, to tell whether a copy is the cluster that was saved.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cluster::api::Api;
use crate::dns::manifest::{self, list_at, text_at};
use crate::model::{digest, text};

const KINDS: [&str; 7] = ["nodes", "namespaces", "pods", "deployments", "daemonsets", "services", "configmaps"];

/// A line for each object.
#[derive(Default, Serialize, Deserialize)]
pub struct Inventory(BTreeSet<String>);

/// The API's copy of a pod that kubelet runs from a file.
pub fn is_mirror_pod(object: &Value) -> bool {
    !object["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_null()
}

impl Inventory {
    pub async fn take(api: &Api) -> Result<Self> {
        let objects = try_join_all(KINDS.map(|kind| api.list(kind, None, ""))).await?.concat();
        Ok(Self(objects.iter().filter(|object| !is_mirror_pod(object)).map(line).collect()))
    }

    /// Fails with what differs.
    pub async fn compare(&self, api: &Api) -> Result<()> {
        let found = Self::take(api).await?;
        let lacks = self.0.difference(&found.0).map(|line| format!("lacks {line}"));
        let differences: Vec<String> =
            lacks.chain(found.0.difference(&self.0).map(|line| format!("has {line}"))).collect();
        ensure!(differences.is_empty(), "it is not as it was saved: it {}", text::list(differences, "and"));
        Ok(())
    }
}

/// A pod's spec holds its node, and a node's its taints and whether it is cordoned.
fn line(object: &Value) -> String {
    let content =
        [&object["metadata"]["uid"], &object["metadata"]["deletionTimestamp"], &object["spec"], &object["data"]];
    let taints = list_at(object, "spec/taints").iter().map(|taint| format!(" tainted {}", text_at(taint, "key")));
    let content = &digest::hex(content.map(Value::to_string).concat().as_bytes())[..8];
    format!("{} {} ({content}){}", text_at(object, "kind"), manifest::name(object), taints.collect::<String>())
}
