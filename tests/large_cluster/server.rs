//! A scripted API server on loopback. It stores objects, and stands in for the controllers and kubelets too: the pods
//! of a DaemonSet are real agents, as processes of this machine.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use super::common::BINARY;

const CORE: [&str; 7] = ["ConfigMap", "Event", "Namespace", "Node", "Pod", "Service", "ServiceAccount"];
const MOST_CONNECTIONS: usize = 20_000;

/// A plural, a namespace and a name.
type Key = [String; 3];

#[derive(Default)]
pub struct Store {
    pub objects: BTreeMap<Key, Value>,
    /// An event's place is its resource version.
    events: Vec<(Key, Value)>,
    /// By the names of their pods.
    agents: HashMap<String, Child>,
    samples: PathBuf,
}

#[derive(Clone)]
pub struct Server {
    store: Arc<Mutex<Store>>,
    pub address: SocketAddr,
}

impl Store {
    pub fn put(&mut self, key: [&str; 3], mut object: Value) -> Value {
        let version = (self.events.len() + 1).to_string();
        json_patch::merge(&mut object, &json!({"metadata": {"namespace": key[1], "resourceVersion": version}}));
        self.events.push((key.map(String::from), json!({"type": "MODIFIED", "object": object})));
        self.objects.insert(key.map(String::from), object.clone());
        object
    }

    /// A node takes its pods along.
    pub fn delete(&mut self, key: &Key) -> Option<Value> {
        let mut object = self.objects.remove(key)?;
        object["metadata"]["resourceVersion"] = (self.events.len() + 1).to_string().into();
        self.events.push((key.clone(), json!({"type": "DELETED", "object": object})));
        if let Some(mut agent) = self.agents.remove(&key[2]) {
            agent.kill().and_then(|()| agent.wait()).unwrap();
        }
        let pods = self.objects.iter().filter(|(_, pod)| key[0] == "nodes" && pod["spec"]["nodeName"] == key[2]);
        pods.map(|(key, _)| key.clone()).collect::<Vec<_>>().iter().for_each(|pod| drop(self.delete(pod)));
        Some(object)
    }

    fn apply(&mut self, key: [&str; 3], mut object: Value) -> Value {
        match key[0] {
            "services" => object["spec"]["clusterIPs"] = json!(["10.96.0.7"]),
            "pods" => {
                let container = json!({"name": "agent", "ready": true, "state": {"running": {}}});
                object["status"] =
                    json!({"phase": "Running", "podIPs": [{"ip": "10.244.0.7"}], "containerStatuses": [container]});
            }
            "daemonsets" => self.start_pods(key[1], &object),
            _ => {}
        }
        self.put(key, object)
    }

    fn start_pods(&mut self, namespace: &str, daemon_set: &Value) {
        let template = &daemon_set["spec"]["template"];
        let affinity = &template["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        for term in affinity["nodeSelectorTerms"].as_array().unwrap() {
            let node = term["matchFields"][0]["values"][0].as_str().expect("each term names a node");
            let name = format!("{}-{node}", daemon_set["metadata"]["name"].as_str().unwrap());
            if self.agents.contains_key(&name) {
                continue;
            }
            let streams = template["spec"]["containers"][0]["command"].as_array().unwrap().last().unwrap();
            let mut agent = Command::new(BINARY);
            agent.args(["agent", "record"]).arg(self.samples.join(&name)).arg(streams.as_str().unwrap());
            self.agents.insert(name.clone(), agent.spawn().unwrap());
            let mut pod =
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"nodeName": node}});
            json_patch::merge(&mut pod, template);
            self.apply(["pods", namespace, &name], pod);
        }
    }
}

impl Server {
    pub fn start(samples: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let store = Arc::new(Mutex::new(Store { samples, ..Store::default() }));
        let server = Self { store, address: listener.local_addr().unwrap() };
        let own = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take(MOST_CONNECTIONS) {
                let own = own.clone();
                thread::spawn(move || own.serve(stream));
            }
        });
        server
    }

    pub fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Returns how many agents were still running.
    pub fn stop(&self) -> usize {
        self.store().agents.drain().map(|(_, mut agent)| agent.kill().and_then(|()| agent.wait())).count()
    }

    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let (method, target) = head.first()?.rsplit_once(' ')?.0.split_once(' ')?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query: HashMap<String, String> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();

        let path: Vec<&str> = path.split('/').skip(1).collect();
        let (namespace, rest) = match path[..] {
            ["api", _, "namespaces", namespace, ref rest @ ..]
            | ["apis", _, _, "namespaces", namespace, ref rest @ ..]
                if !rest.is_empty() =>
            {
                (namespace, rest)
            }
            ["api", _, ref rest @ ..] | ["apis", _, _, ref rest @ ..] => ("", rest),
            _ => return write!(stream, "HTTP/1.1 200 -\r\nconnection: close\r\n\r\n{}", discovery(path[0])).ok(),
        };
        let reply = match (method, rest) {
            (_, ["pods", name, "exec"]) => return self.exec(stream, header("sec-websocket-key")?, namespace, name),
            ("GET", [plural]) if query.contains_key("watch") => return self.watch(stream, [plural, namespace], &query),
            ("GET", [plural]) => Some(self.list([plural, namespace], &query)),
            ("GET", ["serviceaccounts", _]) => Some(json!({})),
            ("GET", [plural, name]) => self.store().objects.get(&[plural, namespace, name].map(String::from)).cloned(),
            ("PATCH", _) if query.contains_key("dryRun") || !query.contains_key("force") => Some(body),
            ("PATCH", [plural, name]) => Some(self.store().apply([plural, namespace, name], body)),
            ("POST", [plural]) => {
                Some(self.store().put([plural, namespace, body["metadata"]["name"].as_str()?], body.clone()))
            }
            ("DELETE", [plural, name]) => self.store().delete(&[plural, namespace, name].map(String::from)),
            _ => None,
        };
        let (code, body) = reply.map_or((404, json!({"kind": "Status", "code": 404})), |body| (200, body));
        write!(stream, "HTTP/1.1 {code} -\r\nconnection: close\r\n\r\n{body}").ok()
    }

    fn list(&self, place: [&str; 2], query: &HashMap<String, String>) -> Value {
        let has = |object: &Value, label: &str| match label.split_once('=') {
            Some((key, value)) => object["metadata"]["labels"][key] == value,
            None => label.is_empty() || !object["metadata"]["labels"][label].is_null(),
        };
        let (store, labels) = (self.store(), query.get("labelSelector").map_or("", String::as_str));
        let here = store.objects.iter().filter(|(key, _)| is_in(key, place)).map(|(_, object)| object);
        let all: Vec<&Value> = here.filter(|object| labels.split(',').all(|label| has(object, label))).collect();
        let start: usize = query.get("continue").map_or(0, |token| token.parse().unwrap());
        let end = all.len().min(start + query["limit"].parse::<usize>().unwrap());
        let token = if end < all.len() { end.to_string() } else { String::new() };
        json!({"metadata": {"resourceVersion": store.events.len().to_string(), "continue": token}, "items": all[start..end]})
    }

    fn watch(&self, mut stream: TcpStream, place: [&str; 2], query: &HashMap<String, String>) -> Option<()> {
        write!(stream, "HTTP/1.1 200 -\r\nconnection: close\r\n\r\n").ok()?;
        let (mut seen, start) = (query["resourceVersion"].parse::<usize>().ok()?, Instant::now());
        while start.elapsed().as_secs() < query["timeoutSeconds"].parse().ok()? {
            let news = self.store().events[seen..].to_vec();
            seen += news.len();
            for (_, event) in news.iter().filter(|(key, _)| is_in(key, place)) {
                writeln!(stream, "{event}").ok()?;
            }
            thread::sleep(Duration::from_millis(50));
        }
        Some(())
    }

    /// In a probe's pod it is the real shipper. Any other pod only tells its resolv.conf.
    fn exec(&self, mut stream: TcpStream, key: &str, namespace: &str, pod: &str) -> Option<()> {
        let accept = tungstenite::handshake::derive_accept_key(key.as_bytes());
        let upgrade = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-protocol: v4.channel.k8s.io";
        write!(stream, "HTTP/1.1 101 -\r\n{upgrade}\r\nsec-websocket-accept: {accept}\r\n\r\n").ok()?;
        let [mut input, mut output] =
            [stream.try_clone().ok()?, stream].map(|half| WebSocket::from_raw_socket(half, Role::Server, None));
        let mut say = move |bytes: &[u8]| output.send(Message::binary([&[1], bytes].concat())).ok();
        if !self.store().agents.contains_key(pod) {
            let files = json!({"resolv_conf": format!("search {namespace}.svc.cluster.local"), "hosts": ""});
            input.read().ok()?;
            say(format!("{files}\n").as_bytes())?;
            return input.read().ok().map(drop);
        }
        let mut shipper = Command::new(BINARY);
        shipper.args(["agent", "ship"]).arg(self.store().samples.join(pod));
        let mut shipper = shipper.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut stdin, mut stdout, mut buffer) =
            (shipper.stdin.take().unwrap(), shipper.stdout.take().unwrap(), [0; 4096]);
        thread::spawn(move || while stdout.read(&mut buffer).is_ok_and(|n| n > 0 && say(&buffer[..n]).is_some()) {});
        while let Ok(message) = input.read() {
            stdin.write_all(message.into_data().get(1..).unwrap_or_default()).ok();
        }
        shipper.kill().ok();
        shipper.wait().ok().map(drop)
    }
}

fn is_in(key: &Key, [plural, namespace]: [&str; 2]) -> bool {
    key[0] == plural && (namespace.is_empty() || key[1] == namespace)
}

fn discovery(root: &str) -> Value {
    let group = |group: &str, kinds: &[&str]| {
        let resource = |kind: &&str| {
            let scope = if ["Node", "Namespace"].contains(kind) { "Cluster" } else { "Namespaced" };
            let response = json!({"group": group, "version": "v1", "kind": kind});
            json!({"resource": format!("{}s", kind.to_lowercase()), "responseKind": response, "scope": scope})
        };
        let resources: Vec<Value> = kinds.iter().map(resource).collect();
        json!({"metadata": {"name": group}, "versions": [{"version": "v1", "resources": resources}]})
    };
    match root {
        "api" => json!({"items": [group("", &CORE)]}),
        "apis" => {
            json!({"items": [group("apps", &["DaemonSet", "Deployment"]), group("discovery.k8s.io", &["EndpointSlice"])]})
        }
        _ => json!({"gitVersion": "v1.34.0-scripted"}),
    }
}
