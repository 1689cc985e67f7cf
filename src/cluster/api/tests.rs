//! Against a scripted API server on loopback, which stands in for those of managed clusters.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Node;
use rstest::rstest;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Api, ObjectId, Seen, is_forbidden};

type Reply = (u16, Value);

struct Call {
    query: HashMap<String, String>,
    token: String,
}

/// It knows the kind Node, and leaves all calls but those of discovery to the script.
fn serve(greet: fn(&mut TcpStream), script: impl Fn(&Call) -> Reply + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(100) {
            greet(&mut stream);
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            let (path, query) = target.split_once('?').unwrap_or((target, ""));
            let token = head.iter().find_map(|line| line.strip_prefix("authorization: Bearer ")).unwrap_or_default();
            let call =
                Call { query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(), token: token.into() };
            let nodes = json!({"resource": "nodes", "responseKind": {"kind": "Node"}, "scope": "Cluster"});
            let (code, body) = match path {
                "/api" => {
                    (200, json!({"items": [{"metadata": {}, "versions": [{"version": "v1", "resources": [nodes]}]}]}))
                }
                "/apis" => (200, json!({"items": []})),
                _ => script(&call),
            };
            write!(stream, "HTTP/1.1 {code} -\r\nconnection: close\r\n\r\n{body}\n").ok();
        }
    });
    address
}

fn refusal(code: u16, message: &str) -> Reply {
    (code, json!({"kind": "Status", "status": "Failure", "code": code, "message": message}))
}

fn node(name: impl ToString) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name.to_string()}})
}

async fn connect(cluster: Value, user: Value) -> Api {
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": user}],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, kubeconfig.to_string()).unwrap();
    Api::connect(file.path()).await.unwrap()
}

async fn scripted(user: Value, script: impl Fn(&Call) -> Reply + Send + 'static) -> Api {
    connect(json!({"server": format!("http://{}", serve(|_| {}, script))}), user).await
}

async fn get(api: &Api) -> anyhow::Result<Value> {
    api.get(&ObjectId::new("node", "", "a")).await
}

/// The nodes that a watch begins with.
async fn first_seen(api: &Api) -> Vec<Node> {
    let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
    let follow = api.follow(None, |seen| {
        if let Seen::All(nodes) = seen {
            tell.send(nodes).unwrap();
        }
    });
    tokio::select! {
        nodes = tokio::time::timeout(Duration::from_secs(60), told.recv()) => nodes.unwrap().unwrap(),
        error = follow => panic!("{error:#}"),
    }
}

#[rstest]
#[case(403, "pods is forbidden: User \"u\" cannot create resource \"pods\"", true)]
#[case(400, "admission webhook \"validate.kyverno.svc-fail\" denied the request: no host paths", true)]
#[case(406, "admission webhook \"policy.example.org\" denied the request without explanation", true)]
#[case(422, "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no host paths", true)]
#[case(422, "Pod \"denied\" is invalid: spec.containers: Required value", false)]
#[case(400, "the body of the request was in an unknown format", false)]
#[tokio::test]
async fn a_policys_refusal_is_known_by_any_status_code(
    #[case] code: u16,
    #[case] message: &'static str,
    #[case] is_policy: bool,
) {
    let error = get(&scripted(json!({}), move |_| refusal(code, message)).await).await.unwrap_err();
    assert_eq!(is_forbidden(&error.context("cannot apply it")), is_policy);
}

#[tokio::test]
async fn a_list_and_a_watch_get_every_page() {
    const NODES: usize = 1200;
    let pages = |call: &Call| {
        let number = |key: &str| call.query.get(key).and_then(|value| value.parse::<usize>().ok());
        let Some(limit) = number("limit").filter(|limit| *limit < NODES) else { return refusal(400, "too many") };
        let start = number("continue").unwrap_or(0);
        let end = NODES.min(start + limit);
        let has_label = call.query.get("labelSelector").is_some_and(|labels| labels == "even");
        let items: Vec<Value> = (start..end).filter(|number| !has_label || number % 2 == 0).map(node).collect();
        let token = if end < NODES { end.to_string() } else { String::new() };
        (200, json!({"metadata": {"resourceVersion": "7", "continue": token}, "items": items}))
    };
    let api = scripted(json!({}), pages).await;
    assert_eq!(api.list("nodes", None, "even").await.unwrap(), (0..NODES).step_by(2).map(node).collect::<Vec<_>>());
    assert_eq!(first_seen(&api).await.len(), NODES);
}

/// The plugin prints the file `issued` as a token with no expiry, and the server takes the one in `valid`.
struct Plugin(TempDir);

impl Plugin {
    async fn logged_in() -> (Self, Api) {
        let plugin = Self(tempfile::tempdir().unwrap());
        plugin.set("first", "first");
        let script = r#"echo >>"$0/runs"; printf '{"status": {"token": "%s"}}' "$(cat "$0/issued")""#;
        let exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": "sh",
            "args": ["-c", script, plugin.0.path()],
            "interactiveMode": "Never",
        });
        let valid = plugin.0.path().join("valid");
        let admit = move |call: &Call| match fs::read_to_string(&valid) {
            Ok(valid) if valid == call.token => {
                (200, json!({"metadata": {"resourceVersion": "7"}, "items": [node("a")]}))
            }
            _ => refusal(401, "Unauthorized"),
        };
        let api = scripted(json!({"exec": exec}), admit).await;
        get(&api).await.unwrap();
        (plugin, api)
    }

    fn set(&self, issued: &str, valid: &str) {
        fs::write(self.0.path().join("issued"), issued).unwrap();
        fs::write(self.0.path().join("valid"), valid).unwrap();
    }

    fn runs(&self) -> usize {
        fs::read(self.0.path().join("runs")).unwrap().len()
    }
}

#[tokio::test]
async fn calls_whose_token_has_expired_share_one_new_login() {
    let (plugin, api) = Plugin::logged_in().await;
    let of_one_login = plugin.runs();
    plugin.set("second", "second");
    try_join_all([(); 5].map(|()| get(&api))).await.unwrap();
    assert_eq!(plugin.runs(), 2 * of_one_login);
}

#[tokio::test]
async fn a_watch_whose_token_has_expired_logs_in_again() {
    let (plugin, api) = Plugin::logged_in().await;
    plugin.set("second", "second");
    assert_eq!(first_seen(&api).await.len(), 1);
}

#[tokio::test]
async fn a_user_who_stays_refused_is_told_so_and_not_asked_to_log_in_for_each_call() {
    let (plugin, api) = Plugin::logged_in().await;
    let of_one_login = plugin.runs();
    plugin.set("second", "none");
    for _ in 0..3 {
        assert_eq!(get(&api).await.unwrap_err().to_string(), "the API server says: Unauthorized");
    }
    assert_eq!(plugin.runs(), 2 * of_one_login);
}

#[tokio::test]
async fn a_server_is_reached_through_a_socks_proxy() {
    let be_proxy = |stream: &mut TcpStream| {
        let exchanges: [(&[u8], &[u8]); 2] = [
            (b"\x05\x01\x00", b"\x05\x00"),
            (b"\x05\x01\x00\x03\x0bapi.invalid\x00\x50", b"\x05\x00\x00\x01\x7f\x00\x00\x01\x00\x50"),
        ];
        for (expected, reply) in exchanges {
            let mut request = vec![0; expected.len()];
            stream.read_exact(&mut request).unwrap();
            assert_eq!(request, expected);
            stream.write_all(reply).unwrap();
        }
    };
    let proxy = format!("socks5://{}", serve(be_proxy, |_| (200, node("a"))));
    let api = connect(json!({"server": "http://api.invalid:80", "proxy-url": proxy}), json!({})).await;
    assert_eq!(get(&api).await.unwrap(), node("a"));
}
