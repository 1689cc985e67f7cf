//! The edge hub: a caching proxy for the API on an edge node, standing in for OpenYurt's YurtHub.
//! docs/catalogue.md says where the two differ.

mod cache;
mod link;
mod offline;
mod online;
mod request;
mod response;
mod state;

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::StatusCode;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use self::cache::Cache;
use self::link::Link;
use self::request::{Request, Verb};
use self::response::Response;
use self::state::Hub;

/// For kubelet, which has no credentials here.
pub const HTTP_ADDRESS: &str = "127.0.0.1:10261";
/// For pods, whose in-cluster configuration insists on TLS.
pub const HTTPS_ADDRESS: &str = "127.0.0.1:10268";

#[derive(clap::Args)]
pub struct Options {
    /// The node's identity
    #[arg(long)]
    kubeconfig: PathBuf,
    /// The address of the kubeconfig's server, so that reaching it needs no DNS
    #[arg(long)]
    server: SocketAddr,
    /// The serving certificate and its key, in one PEM file
    #[arg(long)]
    identity: PathBuf,
    #[arg(long)]
    cache: PathBuf,
    /// Also cache /version and the discovery.k8s.io documents
    #[arg(long, action = clap::ArgAction::Set)]
    cache_discovery: bool,
    #[arg(long, default_value = HTTP_ADDRESS)]
    http: SocketAddr,
    #[arg(long, default_value = HTTPS_ADDRESS)]
    https: SocketAddr,
}

pub async fn run(options: Options) -> Result<()> {
    let tls = acceptor(&options).with_context(|| format!("cannot use {}", options.identity.display()))?;
    // Bound first, so that early callers wait in the backlog while the link is checked.
    let (http, https) = (TcpListener::bind(options.http).await?, TcpListener::bind(options.https).await?);
    let hub = Arc::new(Hub {
        cache: Cache::open(options.cache)?,
        link: Link::connect(&options.kubeconfig, options.server).await?,
        cache_discovery: options.cache_discovery,
    });
    eprintln!("listening on {} and {}", http.local_addr()?, https.local_addr()?);
    let watcher = hub.clone();
    tokio::spawn(async move { watcher.link.watch_health().await });
    loop {
        let (hub, tls) = (hub.clone(), tls.clone());
        tokio::select! {
            (connection, peer) = accept(&http) => drop(tokio::spawn(serve(hub, connection, peer))),
            (connection, peer) = accept(&https) => drop(tokio::spawn(async move {
                if let Ok(connection) = tls.accept(connection).await {
                    serve(hub, connection, peer).await;
                }
            })),
        }
    }
}

/// A failure passes: the caller has given up, or the hub has no file left until another connection ends.
async fn accept(listener: &TcpListener) -> (TcpStream, IpAddr) {
    loop {
        match listener.accept().await {
            Ok((connection, peer)) => return (connection, peer.ip()),
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

fn acceptor(options: &Options) -> Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(&options.identity)?.collect::<Result<_, _>>()?;
    let key = PrivateKeyDer::from_pem_file(&options.identity)?;
    #[expect(deprecated, reason = "kube uses this provider too, and these connections stay on loopback")]
    let builder =
        ServerConfig::builder_with_provider(ring::default_provider().into()).with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_single_cert(chain, key)?).into())
}

async fn serve(hub: Arc<Hub>, connection: impl AsyncRead + AsyncWrite + Unpin, peer: IpAddr) {
    let service =
        hyper::service::service_fn(|request| async { Ok::<_, Infallible>(handle(&hub, peer, request).await) });
    hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(connection), service).await.ok();
}

async fn handle(hub: &Arc<Hub>, peer: IpAddr, request: http::Request<Incoming>) -> Response {
    // kube-proxy turns on route_localnet, after which a neighbour's packets can reach a loopback listener.
    if !peer.is_loopback() {
        return response::status(StatusCode::FORBIDDEN, "the hub serves only its own node");
    }
    let request = match Request::read(request).await {
        Ok(request) => request,
        Err(error) => return response::status(StatusCode::BAD_REQUEST, &error.to_string()),
    };
    // A streamed list would wait offline for a bookmark that never comes. Refused, clients fall back to listing.
    if request.parameter("sendInitialEvents") == Some("true") {
        return response::status(StatusCode::BAD_REQUEST, "the hub does not stream lists");
    }
    if hub.link.is_up() {
        match online::forward(hub, &request).await {
            Ok(response) => return response,
            Err(error) if hub.link.is_up() && !matches!(request.verb, Verb::Get | Verb::List) => {
                return response::status(StatusCode::BAD_GATEWAY, &format!("{error:#}"));
            }
            Err(_) => {}
        }
    }
    let response = offline::answer(hub, &request).await;
    if !response.status().is_success() {
        eprintln!("offline: {} for {} {} of {}", response.status(), request.method, request.path, request.component);
    }
    response
}
