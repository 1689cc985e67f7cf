//! Reads kubeconfigs and logs in, with errors that quote no credential. Those of the client library quote the lines of a
//! file that it cannot parse, and the environment and output of a credential plugin.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use kube::client::AuthError;
use kube::config::{Kubeconfig, KubeconfigError};
use tokio::sync::Mutex;

use crate::host::tail;

/// A plugin may wait for its user to log in.
const PLUGIN_DEADLINE: Duration = Duration::from_secs(120);
/// A plugin may open a browser each time, and a user who has lost their rights is refused on every call.
const SHORTEST_RENEWAL: Duration = Duration::from_secs(30);

/// A client, with what it takes to log in again. The library renews only a token that says when it expires.
pub struct Login {
    client: RefCell<kube::Client>,
    /// `None` without a credential plugin.
    renewable: Option<kube::Config>,
    renewed: Mutex<Option<Instant>>,
}

impl Login {
    pub async fn new(config: kube::Config) -> Result<Self> {
        let renewable = config.auth_info.exec.is_some().then(|| config.clone());
        Ok(Self { renewable, ..Self::lasting(log_in(config).await?) })
    }

    pub fn lasting(client: kube::Client) -> Self {
        Self { client: client.into(), renewable: None, renewed: Mutex::default() }
    }

    pub fn client(&self) -> kube::Client {
        self.client.borrow().clone()
    }

    /// For when the API server has refused the credential. Calls that are refused together share one renewal.
    pub async fn renew(&self) -> Result<()> {
        let mut renewed = self.renewed.lock().await;
        let is_due = renewed.is_none_or(|renewed| renewed.elapsed() > SHORTEST_RENEWAL);
        let Some(config) = self.renewable.clone().filter(|_| is_due) else { return Ok(()) };
        let client = log_in(config).await;
        *renewed = Some(Instant::now());
        self.client.replace(client.context("cannot log in again")?);
        Ok(())
    }
}

pub fn users_kubeconfig() -> Result<Kubeconfig> {
    let discreet = |error| match error {
        KubeconfigError::Parse(error) => match error.location() {
            Some(place) => anyhow!("it is not valid at line {}, column {}", place.line(), place.column()),
            None => anyhow!("it is not valid"),
        },
        other => other.into(),
    };
    Kubeconfig::read().map_err(discreet).context("cannot read the kubeconfig")
}

/// The library runs a credential plugin here and waits for it without end, so this has a thread of its own.
async fn log_in(config: kube::Config) -> Result<kube::Client> {
    let (runtime, (done, client)) = (tokio::runtime::Handle::current(), tokio::sync::oneshot::channel());
    std::thread::spawn(move || {
        let _entered = runtime.enter();
        done.send(kube::Client::try_from(config).map_err(discreet)).ok();
    });
    let late = format!("the kubeconfig's credential plugin did not end within {} s", PLUGIN_DEADLINE.as_secs());
    tokio::time::timeout(PLUGIN_DEADLINE, client).await.context(late)??
}

pub fn discreet(error: kube::Error) -> anyhow::Error {
    let error = anyhow!(error);
    let plugin = "the kubeconfig's credential plugin";
    match error.chain().find_map(|cause| cause.downcast_ref()) {
        Some(AuthError::AuthExecRun { out, .. }) => {
            anyhow!("{plugin} ended with {}{}", out.status, tail(&String::from_utf8_lossy(&out.stderr)))
        }
        Some(AuthError::AuthExecParse(_)) => anyhow!("{plugin} printed no valid credential"),
        _ => error,
    }
}
