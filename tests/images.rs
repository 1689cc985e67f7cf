//! Which CoreDNS a run would get, as far as that is known without an engine. Scripts stand in for helm and CoreDNS.

mod common;

use std::fs;
use std::io::Write;
use std::process::Command;

use common::{Ran, dnsdrill, run};
use rstest::rstest;
use serde_json::{Value, json};
use tempfile::TempDir;

const RESOLVER: &str = include_str!("data/kustomization/resolver.yaml");
const THEIRS: &str = "mirror.example/coredns/coredns:v1.11.3";
const SCENARIO: &str = "apiVersion: dnsdrill/v1\nkind: Scenario\nname: mine\nslo: [{maxGap: 1s}]\nparams: {pin: null, to: v1.8.4}\n\
     cluster: {coredns: $(pin)}\nsteps: [{upgradeCoreDns: {to: $(to)}}]\n";

fn archive(list: &str, content: Value) -> Vec<u8> {
    let (mut archive, mut header, content) =
        (tar::Builder::new(Vec::new()), tar::Header::new_gnu(), content.to_string());
    header.set_size(content.len() as u64);
    archive.append_data(&mut header, list, content.as_bytes()).unwrap();
    archive.into_inner().unwrap()
}

fn saved(name: &str) -> Vec<u8> {
    archive("manifest.json", json!([{"RepoTags": [name]}]))
}

fn index(name: &str) -> Value {
    json!({"manifests": [{"annotations": {"org.opencontainers.image.ref.name": name}}]})
}

fn folder() -> TempDir {
    let mut gzipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzipped.write_all(&saved(THEIRS)).unwrap();
    let stale = RESOLVER.replace("servfail 0", "serve_stale 1h verify");
    let files: [(&str, Vec<u8>); 15] = [
        ("dns.yaml", RESOLVER.into()),
        ("old.yaml", RESOLVER.replace("v1.11.3", "1.8.4").replace("servfail 0", "denial 9").into()),
        ("dev.yaml", RESOLVER.replace(THEIRS, "coredns:dev").into()),
        ("Corefile", ". {\n health\n ready\n cache {\n serve_stale 1h verify\n }\n}\n".into()),
        ("chart/Chart.yaml", Vec::new()),
        ("rendered", stale.replace("172.20.0.10", "10.96.0.10").into()),
        ("s.yaml", SCENARIO.into()),
        ("saved.tar", saved(THEIRS)),
        ("saved.tar.gz", gzipped.finish().unwrap()),
        ("cut.tar", saved(THEIRS)[..520].to_vec()),
        ("oci.tar", archive("./index.json", index(THEIRS))),
        ("oci/index.json", index(THEIRS).to_string().into()),
        ("tag-only.tar", archive("index.json", index("v1.11.3"))),
        ("dev.tar", saved("coredns:dev")),
        ("new.tar", saved("coredns/coredns:1.13.1")),
    ];
    let dir = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    // A child writes them: a file that this process had open for writing could be busy in another test's fork.
    let write = r"mkdir bin; write() { printf '#!/bin/sh\n%s\n' $2\ $3 >$1; chmod +x $1; }
        write bin/helm /bin/cat rendered; write coredns echo CoreDNS-1.13.1; write other echo nginx";
    run(Command::new("sh").args(["-ec", write]).current_dir(&dir)).exits(0);
    dir
}

/// No Docker answers, so it would use the sandbox. Returns whether it has made anything in the cache too.
fn drill(line: &str) -> (Ran, bool) {
    let dir = folder();
    let (mut command, cache) = (dnsdrill(&[]), dir.path().join("cache"));
    command.args(line.split_whitespace()).args(["--format", "json"]).current_dir(&dir);
    (run(command.env("PATH", dir.path().join("bin")).env("DNSDRILL_CACHE", &cache)), cache.exists())
}

#[rstest]
#[case("scenario apiserver-cut --topology dns.yaml", &[THEIRS, "--load-image", "--coredns-stand-in"])]
#[case("conformance --topology dns.yaml", &[THEIRS, "--coredns-stand-in"])]
#[case("conformance --topology dns.yaml --load-image new.tar", &["let CoreDNS 1.13.1 run"])]
#[case("conformance --topology dns.yaml --image mirror.example/coredns/coredns=b:1", &["needs b:1", "--load-image"])]
#[case("conformance --topology chart --coredns-stand-in", &["1.8.4", "serve_stale", "the chart's values"])]
#[case("scenario s.yaml --set pin=1.7.0", &["`cluster.coredns` names CoreDNS 1.7.0", "--coredns-stand-in"])]
#[case("scenario s.yaml --set to=v1.12.1", &["a step upgrades to CoreDNS 1.12.1"])]
#[case("conformance --load-image dev.tar", &["nothing would run docker.io/library/coredns:dev"])]
#[case("conformance --load-image gone.tar", &["cannot load gone.tar"])]
#[case("conformance --load-image dns.yaml", &["no whole tar archive"])]
#[case("conformance --load-image cut.tar", &["no whole tar archive"])]
#[case("conformance --load-image chart", &["no OCI layout"])]
#[case("conformance --load-image tag-only.tar", &["no image in it has a name"])]
#[case("conformance --coredns-binary other", &["it says \"nginx\""])]
#[case("conformance --coredns-binary coredns --load-image new.tar", &["are both CoreDNS 1.13.1"])]
fn what_cannot_be_had_is_refused_before_anything_is_built_and_by_a_dry_run(
    #[case] line: &str,
    #[case] said: &[&str],
    #[values("", "--dry-run")] flag: &str,
) {
    let (ran, has_built) = drill(&format!("{line} {flag}"));
    let error = ran.exits(2).stderr;
    assert!(said.iter().all(|words| error.contains(words)) && !has_built, "{error}");
}

#[rstest]
#[case::built_in("--topology spread", &[])]
#[case::with_a_registry("--topology dns.yaml --engine docker", &[])]
#[case::bare_corefile("--topology Corefile", &["kubeadm's", "1.8.4 is too old for `serve_stale"])]
#[case::bare_corefile_on_their_build("--topology Corefile --coredns-binary coredns", &["kubeadm's", "1.13.1 is the binary"])]
#[case::allowed("--topology dns.yaml --coredns-stand-in", &["v1.8.4 runs in place of mirror", "too old for `servfail 0`"])]
#[case::same_version("--topology old.yaml", &["v1.8.4 runs in place of mirror"])]
#[case::saved("--topology dns.yaml --load-image saved.tar", &["CoreDNS 1.11.3 is mirror"])]
#[case::gzipped("--topology dns.yaml --load-image saved.tar.gz", &["CoreDNS 1.11.3 is mirror"])]
#[case::oci_archive("--topology dns.yaml --load-image oci.tar", &["CoreDNS 1.11.3 is mirror"])]
#[case::oci_folder("--topology chart --load-image oci", &["CoreDNS 1.11.3 is mirror"])]
#[case::without_a_version("--topology dev.yaml --load-image dev.tar", &[])]
#[case::as_the_clusters_own("--load-image new.tar --engine docker", &["1.13.1 is docker.io/coredns/coredns:1.13.1 from"])]
#[case::a_binary_replaces_theirs("--topology dns.yaml --coredns-binary coredns --engine docker", &["v1.13.1 runs in place of", "1.13.1 is the binary"])]
#[case::passed_over("--topology dns.yaml --load-image new.tar --engine docker", &["1.11.3 answers, and not your 1.13.1"])]
fn a_dry_run_names_each_swap_and_each_option_that_is_lost(#[case] flags: &str, #[case] said: &[&str]) {
    let mut shown = drill(&format!("conformance --dry-run {flags}")).0.exits(0).json();
    let notes: Vec<String> = serde_json::from_value(shown["plans"][0]["standIns"].take()).unwrap();
    assert!(notes.len() == said.len() && notes.iter().zip(said).all(|(note, it)| note.contains(it)), "{notes:#?}");
}

#[test]
fn a_pinned_version_runs_in_spite_of_a_binary_and_can_be_upgraded_to_it() {
    let notes = |flags| drill(&format!("scenario s.yaml --dry-run --coredns-binary coredns {flags}")).0.exits(0).stdout;
    assert!(notes("--set pin=1.8.4").contains("CoreDNS 1.8.4 answers, and not your 1.13.1"));
    assert!(notes("--set pin=1.8.4 --set to=v1.13.1").contains("CoreDNS 1.13.1 is the binary"));
}
