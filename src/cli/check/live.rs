//! The DNS of a live cluster as files, one for each object. It only lists.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cli::existing::connect;
use crate::cluster::{Dns, SYSTEM_NAMESPACE, is_forbidden};
use crate::dns::lint::Options;
use crate::dns::manifest::{self, File};
use crate::model::yaml;

const NAMESPACED: [&str; 7] = [
    "deployments",
    "daemonsets",
    "statefulsets",
    "services",
    "configmaps",
    "poddisruptionbudgets",
    "horizontalpodautoscalers",
];
const CLUSTER_WIDE: [&str; 2] = ["clusterroles", "clusterrolebindings"];

/// A kind that the user may not list is noted.
pub async fn read(context: &str, options: &mut Options) -> Result<Vec<File>> {
    let api = connect(context).await?;
    api.ping().await?;
    let dns = Dns::find(&api).await?;
    // A node-local cache is usually in kube-system, wherever the server is.
    let namespaces = BTreeSet::from([dns.namespace(), SYSTEM_NAMESPACE]);
    let namespaced = namespaces.into_iter().flat_map(|namespace| NAMESPACED.map(|kind| (kind, Some(namespace))));
    let mut files = Vec::new();
    for (kind, namespace) in namespaced.chain(CLUSTER_WIDE.map(|kind| (kind, None))) {
        let objects = match api.list(kind, namespace, "").await {
            Err(error) if is_forbidden(&error) => {
                options.lacks_budgets |= kind == "poddisruptionbudgets";
                options.not_looked_into.push(format!("{kind}, which this user may not list"));
                continue;
            }
            listed => listed?,
        };
        for mut object in objects {
            object["apiVersion"] = "v1".into();
            object["metadata"]["managedFields"].take();
            let name =
                format!("{context}:{}:{}", namespace.unwrap_or_default(), manifest::title(&object).replace('/', ":"));
            files.push(File { name, text: yaml::to_string(&object) });
        }
    }
    Ok(files)
}
