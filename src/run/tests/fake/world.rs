//! All that a fake cluster is, with a log of what is done to it, and a way to make that go wrong.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, bail};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::host::Interrupt;

/// The nodes are not named after their selectors.
pub const CONTROL_PLANE: &str = "ip-10-0-0-1";
pub const WORKER: &str = "ip-10-0-0-2";

/// What a run must leave as it found it. Pods are no part of that.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// By plural and name. There is one namespace.
    pub objects: BTreeMap<(String, String), Value>,
    pub machines: BTreeMap<String, Machine>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub is_on: bool,
    pub rules: BTreeMap<String, Vec<String>>,
    pub files: BTreeMap<String, Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// The action fails, and has no effect.
    Refusal,
    /// It fails after it has had its effect.
    LostReply,
    /// Ctrl-C comes after its effect, and before its reply.
    CtrlC,
    /// No reply ever comes.
    Hang,
}

/// An action, and what a `kill -9` just after it would leave.
#[derive(Clone)]
pub struct Event {
    pub action: String,
    pub state: State,
    pub stored_undo: String,
}

pub struct Inner {
    pub state: State,
    pub pods: Vec<Value>,
    pub stored_undo: String,
    pub events: Vec<Event>,
    /// It strikes the action with this index.
    pub mishap: Option<(usize, Mishap)>,
    pub has_broken_down: bool,
}

#[derive(Clone)]
pub struct World {
    inner: Arc<Mutex<Inner>>,
    pub interrupt: Interrupt,
}

impl State {
    /// A little of what kubeadm leaves. Only one node has /etc/issue.
    pub fn initial() -> Self {
        let object = |version: &str, kind: &str, name: &str, mut rest: Value| {
            json_patch::merge(&mut rest, &json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}}));
            ((format!("{}s", kind.to_lowercase()), name.to_owned()), rest)
        };
        let node = |name, role: &str, address: &str| {
            let labels = json!({format!("node-role.kubernetes.io/{role}"): ""});
            let status = json!({"addresses": [{"type": "InternalIP", "address": address}]});
            object("v1", "Node", name, json!({"metadata": {"labels": labels}, "spec": {}, "status": status}))
        };
        let objects = [
            node(CONTROL_PLANE, "control-plane", "10.0.0.1"),
            node(WORKER, "worker", "10.0.0.2"),
            object("v1", "ConfigMap", "coredns", json!({"data": {"Corefile": ". {\n}\n"}})),
            object("v1", "ConfigMap", "kubeadm-config", json!({"data": {"ClusterConfiguration": "{}"}})),
            object("v1", "ConfigMap", "lingering", json!({"metadata": {"finalizers": ["example.org/slow"]}})),
            object("apps/v1", "Deployment", "coredns", json!({"spec": {"replicas": 2}})),
        ];
        let machine = |name: &str, files| (name.to_owned(), Machine { is_on: true, rules: BTreeMap::new(), files });
        let issue = [("/etc/issue".to_owned(), b"Debian".to_vec())].into();
        Self { objects: objects.into(), machines: [machine(CONTROL_PLANE, issue), machine(WORKER, [].into())].into() }
    }
}

impl World {
    pub fn new(state: State) -> Self {
        let pod = json!({"metadata": {"name": "coredns-1", "uid": "1"}, "spec": {"nodeName": CONTROL_PLANE}});
        let (pods, stored_undo, events) = (vec![pod], "[]".to_owned(), Vec::new());
        let inner = Inner { state, pods, stored_undo, events, mishap: None, has_broken_down: false };
        Self { inner: Arc::new(Mutex::new(inner)), interrupt: Interrupt::default() }
    }

    pub fn get(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap()
    }

    pub fn actions(&self) -> Vec<String> {
        self.get().events.iter().map(|event| event.action.clone()).collect()
    }

    /// Everything that changes the world goes through here.
    pub async fn act<T>(&self, action: impl Into<String>, effect: impl FnOnce(&mut Inner) -> T) -> Result<T> {
        let (mishap, outcome) = {
            let inner = &mut *self.get();
            let mishap = inner.mishap.filter(|(index, _)| *index == inner.events.len()).map(|(_, mishap)| mishap);
            let outcome = (mishap != Some(Mishap::Refusal)).then(|| effect(inner));
            let (state, stored_undo) = (inner.state.clone(), inner.stored_undo.clone());
            inner.events.push(Event { action: action.into(), state, stored_undo });
            (mishap, outcome)
        };
        if mishap == Some(Mishap::CtrlC) {
            self.interrupt.raise(Signal::SIGINT);
            tokio::task::yield_now().await;
        }
        if mishap == Some(Mishap::Hang) {
            std::future::pending::<()>().await;
        }
        match outcome {
            Some(outcome) if mishap != Some(Mishap::LostReply) => Ok(outcome),
            _ => bail!("a mishap has struck"),
        }
    }
}
