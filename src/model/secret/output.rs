//! Secrets in what a program prints.

use std::sync::LazyLock;

use regex::Regex;

use super::known::{REDACTED, hide};

/// Hides the credentials of a cluster and the known secrets, line by line.
#[derive(Default)]
pub struct KeyFilter {
    in_key: bool,
}

impl KeyFilter {
    pub fn line(&mut self, line: &str) -> String {
        static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
            let kinds = [
                // A kubeconfig's fields, in YAML or JSON.
                r#"^([ \t]*"?(?:client-key-data|token|id-token|refresh-token|client-secret|password)"?: +)[!-~]+"#,
                // Any PEM file in base64, a service account's token, and a bootstrap token.
                "LS0tLS1CRUdJTi[A-Za-z0-9+/=]+",
                r"eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+",
                r"(?-u:\b)[a-z0-9]{6}\.[a-z0-9]{16}(?-u:\b)",
            ];
            Regex::new(&kinds.join("|")).expect("the pattern is valid")
        });
        let begin = line.find("-----BEGIN ").filter(|_| line.contains("PRIVATE KEY-----"));
        if self.in_key || begin.is_some() {
            self.in_key = line.rfind("-----END ") <= line.rfind("-----BEGIN ");
            return begin.map(|at| format!("{}{REDACTED}\n", hide(&line[..at]))).unwrap_or_default();
        }
        hide(&CREDENTIAL.replace_all(line, format!("${{1}}{REDACTED}")))
    }
}

pub fn redact_keys(output: &str) -> String {
    let mut filter = KeyFilter::default();
    output.split_inclusive('\n').map(|line| filter.line(line)).collect()
}

#[cfg(test)]
#[rstest::rstest]
#[case("a\n-----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY-----\nb\n", "a\n(redacted)\nb\n")]
#[case("key=-----BEGIN PRIVATE KEY-----\\nMHcC\\n-----END PRIVATE KEY-----\nb", "key=(redacted)\nb")]
#[case(
    "  user:\n    token: abc\n    \"client-key-data\": \"QQ==\"\n",
    "  user:\n    token: (redacted)\n    \"client-key-data\": (redacted)\n"
)]
#[case("tls.key: LS0tLS1CRUdJTiBSU0E= and Bearer eyJh.eyJp.c2ln", "tls.key: (redacted) and Bearer (redacted)")]
#[case("join --token abcdef.0123456789abcdef", "join --token (redacted)")]
#[case("cannot get a token: refused by kube-dns.kube-system", "cannot get a token: refused by kube-dns.kube-system")]
fn keys_and_tokens_are_hidden_and_other_output_is_kept(#[case] output: &str, #[case] kept: &str) {
    assert_eq!(redact_keys(output), kept);
}
