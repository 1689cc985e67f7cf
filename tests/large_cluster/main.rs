//! `watch` on 1,000 nodes. A scripted API server stands in for the cluster, and a socket on loopback for its DNS.

#[path = "../common/mod.rs"]
#[expect(dead_code, reason = "the one command here runs in the background")]
mod common;
mod server;

use std::collections::BTreeSet;
use std::fs;
use std::net::{SocketAddr, UdpSocket};
use std::process::Stdio;
use std::time::Duration;

use common::{Ran, dnsdrill};
use serde_json::{Value, json};
use server::Server;

const ZONES: usize = 4;

/// It knows no name.
fn resolver() -> SocketAddr {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (address, mut message) = (socket.local_addr().unwrap(), [0; 512]);
    socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    std::thread::spawn(move || {
        while let Ok((length, client)) = socket.recv_from(&mut message) {
            (message[2], message[3]) = (0x85, 0x83);
            socket.send_to(&message[..length], client).ok();
        }
    });
    address
}

fn add_node(server: &Server, name: &str, label: (&str, &str)) {
    let mut labels = json!({"kubernetes.io/os": "linux"});
    labels[label.0] = label.1.into();
    let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    let node =
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status});
    server.store().put(["nodes", "", name], node);
}

fn eventually(is_so: impl Fn() -> bool) -> bool {
    (0..1200).any(|_| is_so() || (std::thread::sleep(Duration::from_millis(100)), false).1)
}

#[test]
fn a_thousand_nodes_are_watched_through_a_stated_sample_at_full_resolution_which_is_kept_whole() {
    let dir = tempfile::tempdir().unwrap();
    let (server, path) = (Server::start(dir.path().join("pods")), |name: &str| dir.path().join(name));
    for number in 0..1000 {
        let zone = (number % ZONES).to_string();
        add_node(&server, &format!("ip-{number}"), ("topology.kubernetes.io/zone", &zone));
        add_node(&server, &format!("fargate-{}", number % 30), ("eks.amazonaws.com/compute-type", "fargate"));
    }
    let kubeconfig = json!({
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{}", server.address)}}],
    });
    let resolver = resolver().to_string();
    let probe = |name, interval| json!({"name": name, "interval": interval, "ask": "unique", "server": resolver});
    let scenario = json!({
        "apiVersion": "dnsdrill/v1", "kind": "Scenario", "name": "large", "steps": [{"observe": "1s"}],
        "probes": [probe("fast", "10ms"), probe("slow", "50ms")], "slo": [{"maxGap": "5m"}],
    });
    fs::write(path("kubeconfig"), kubeconfig.to_string()).unwrap();
    fs::write(path("scenario.json"), scenario.to_string()).unwrap();

    let mut watch = dnsdrill(&["watch", "--context", "c", "--agent-image", "any", "--scenario", "scenario.json"]);
    watch.args([
        "--settle",
        "2s",
        "--out",
        "out",
        "--format",
        "json",
        "--",
        "sh",
        "-c",
        "touch begun; read -r _ || true",
    ]);
    watch.current_dir(&dir).env("KUBECONFIG", "kubeconfig").env("DNSDRILL_CACHE", path("cache"));
    let watch = watch.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let probed = || {
        let folders = fs::read_dir(path("out/watch/default/samples")).into_iter().flatten().flatten();
        folders.map(|folder| folder.file_name().into_string().unwrap()).collect::<BTreeSet<_>>()
    };
    let (has_begun, first) = (eventually(|| path("begun").exists()), probed());
    let deleted = first.first().cloned().unwrap_or_default();
    server.store().delete(&["nodes", "", &deleted].map(String::from));
    let is_replaced = has_begun && eventually(|| probed().len() > first.len());
    let (ran, left_running) = (Ran::from(watch.wait_with_output().unwrap()), server.stop());

    let run = ran.exits(0).json()["runs"][0].take();
    assert!(is_replaced && left_running == 0);
    let zone = |node: &String| node.strip_prefix("ip-").unwrap().parse::<usize>().unwrap() % ZONES;
    let mut zones: Vec<usize> = first.iter().map(zone).collect();
    zones.sort();
    assert_eq!(zones, [0, 0, 1, 1, 2, 2, 3, 3]);
    let notes = run["notes"].to_string();
    for said in ["A sample of 8 of 1000 nodes", &deleted, "960 queries a second", "virtual node: 30 nodes"] {
        assert!(notes.contains(said), "{notes}");
    }

    let streams = run["streams"].as_array().unwrap();
    assert_eq!(streams.len(), 2 * 9);
    for stream in streams {
        let node = stream["node"].as_str().unwrap();
        let excuses: Vec<&Value> = stream["excused"].as_array().unwrap().iter().map(|it| &it["reason"]).collect();
        let expected = if node == deleted {
            json!(["gone"])
        } else if first.contains(node) {
            json!([])
        } else {
            json!(["joining"])
        };
        assert_eq!(json!(excuses), expected, "{node}");
        assert_eq!(stream["intervalMs"], if stream["probe"] == "fast" { 10.0 } else { 50.0 });
        assert!(stream["outcomes"]["ok"].as_u64() > Some(0), "{node}");
    }
}
