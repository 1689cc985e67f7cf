use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::model::yaml;

fn parsed(text: &str) -> Value {
    yaml::parse(text).unwrap()[0].to_json()
}

#[rstest]
#[case("apiToken API_TOKEN APITOKEN db-password DB_PASS tls.key apikey KEY aws_access_key SECRET_KEY_BASE", true)]
#[case("CONFIG_KEY topologyKey matchLabelKeys secretName secretKeyRef --token-ttl tokenFile keycloak", false)]
#[case("imagePullSecrets existingSecret bypass outage", false)]
fn a_name_says_whether_its_value_is_secret(#[case] names: &str, #[case] secret: bool) {
    assert_eq!(names.split(' ').filter(|name| is_secret(name) != secret).collect::<Vec<_>>(), [""; 0]);
}

#[rstest]
#[case("{env: {API_TOKEN: S3cr3t}}")]
#[case("{env: [{name: AWS_SECRET_ACCESS_KEY, value: S3cr3t}]}")]
#[case("{kind: Secret, stringData: {name: S3cr3t}}")]
#[case("{kind: Secret, data: {a: UzNjcjN0}}")]
#[case("{kind: Secret, stringData: {config: \"[default]\\naws_secret_access_key = S3cr3t\\n\"}}")]
#[case("{object: secret/a, merge: {data: {a: UzNjcjN0}}}")]
#[case("{object: secret/a, json: [{op: add, path: /data/a, value: UzNjcjN0}]}")]
#[case("{json: [{op: add, path: /spec/password, value: S3cr3t}]}")]
#[case("{credentials: {aws: [S3cr3t]}}")]
#[case("{tsig: {name: a, key: S3cr3t}}")]
#[case("{args: [--password, S3cr3t]}")]
#[case("{args: [--password=S3cr3t]}")]
#[case("{args: [--from-literal=password=S3cr3t]}")]
#[case("{args: [sh, -c, 'TOKEN=S3cr3t; login']}")]
#[case("{args: [sh, -c, 'login --api-key \"S3cr3t\" now']}")]
#[case("{args: [curl, -H, 'Authorization: Basic S3cr3t']}")]
#[case("{header: Bearer S3cr3t}")]
#[case("{repo: 'https://me:S3cr3t@charts.test/dns'}")]
#[case("{content: \"user: me\\r\\npassword: S3cr3t\\r\\n\"}")]
#[case("{content: '{\"user\":\"me\",\"token\":\"S3cr3t\"}'}")]
#[case("{corefile: {plugin: route53, set: [aws_access_key ID S3cr3t]}}")]
#[case("{data: {Corefile: \". {\\n  tsig {\\n    secret a.test. S3cr3t # ours\\n  }\\n}\"}}")]
fn a_secret_is_found_and_replaced_where_it_stands(#[case] structure: &str) {
    let mut value = parsed(structure);
    let found = tree::take_secrets(&mut value);
    assert!(found.contains(&"S3cr3t".to_owned()), "{found:?}");
    let left = value.to_string();
    assert!(left.contains(REDACTED) && !left.contains("S3cr3t") && !left.contains("UzNjcjN0"), "{left}");
}

#[rstest]
#[case("{env: {CONFIG_KEY: Corefile, USE_TOKEN: 'true', TOKEN_LIFE: 300s, TOKEN: $(OTHER)}}")]
#[case("{tolerations: [{key: CriticalAddonsOnly, operator: Exists}], automountServiceAccountToken: false}")]
#[case("{secret: {secretName: aws-1, defaultMode: 420, items: [{key: a1, path: b1}]}}")]
#[case("{name: PASSWORD, valueFrom: {secretKeyRef: {name: aws-1, key: password-1}}}")]
#[case("{message: 'non-existent config key: NodeHosts', other: secret aws not found}")]
#[case("{args: [kubectl, create, secret, generic, aws, --token-ttl, 1h, 'ssh://git@host.test']}")]
#[case("{args: [sh, -c, 'token=$(kubeadm token create); join --token \"$token\" --token $token']}")]
#[case("{data: {Corefile: \"token.test:53 {\\n  key file K1\\n  aws_access_key {$ID} {$KEY}\\n}\"}}")]
fn a_harmless_value_stays(#[case] structure: &str) {
    let mut value = parsed(structure);
    assert_eq!(tree::take_secrets(&mut value), [""; 0]);
    assert_eq!(value, parsed(structure));
}

#[test]
fn a_plain_word_in_a_secret_is_hidden_only_there_unless_its_name_says_more() {
    let mut value = json!({"stringData": {"username": "coredns", "password": "letmein", "debug": "true"}});
    assert_eq!(tree::take_secrets(&mut value), ["letmein"]);
    assert_eq!(value, json!({"stringData": {"username": REDACTED, "password": REDACTED, "debug": REDACTED}}));
}

#[test]
fn what_was_learnt_is_hidden_in_each_spelling_and_line() {
    learn(json!({"password": "q7 \"zz\"&x", "token": "first-Zq81\nsecond-Zq82", "apiKey": 918273645, "secret": "Zq8"}));
    let said = "q7 \"zz\"&x|q7 \\\"zz\\\"&x|q7+%22zz%22%26x|cTcgInp6IiZ4|second-Zq82|Zq8";
    assert_eq!(redact_keys(said), format!("{}Zq8", format!("{REDACTED}|").repeat(5)));
    let mut value = json!({"pin": 918273645, "port": 53});
    hide_in(&mut value);
    assert_eq!(value, json!({"pin": REDACTED, "port": 53}));
}

#[rstest]
#[case("API_TOKEN=hunter2", "API_TOKEN=(redacted)")]
#[case("--password=hunter 2", "--password=(redacted)")]
#[case("abcdef.0123456789abcdef", "(redacted)")]
#[case("https://me:hunter2@charts.test/dns", "https://me:(redacted)@charts.test/dns")]
#[case("KUBECONFIG=/etc/kubernetes/admin.conf", "KUBECONFIG=/etc/kubernetes/admin.conf")]
fn a_secret_argument_is_hidden(#[case] argument: &str, #[case] shown: &str) {
    assert_eq!(redact_argument(argument), shown);
}
