//! Which values are kept out of what is stored and printed.

use std::sync::LazyLock;

use regex::Regex;

pub const REDACTED: &str = "(redacted)";
const SECRET_WORDS: [&str; 5] = ["secret", "token", "password", "credential", "key"];
/// The user and the password in a URL.
static LOGIN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"://[^/\s]+@").expect("the pattern is valid"));

/// Whether a name says that its value is secret.
pub fn is_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word))
}

/// Hides the arguments of each line that starts with a secret's name, as `aws_access_key ID SECRET` in a Corefile does.
pub fn redact_lines(text: &str) -> String {
    let redact = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [word, _, ..] if is_secret(word) && !line.trim_end().ends_with('{') => {
            format!("{}{word} {REDACTED}\n", &line[..line.len() - line.trim_start().len()])
        }
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(redact).collect()
}

/// Hides what is secret in one argument of a command.
pub fn redact_argument(argument: &str) -> String {
    match argument.split_once('=') {
        Some((name, _)) if is_secret(name) && !name.contains(char::is_whitespace) => format!("{name}={REDACTED}"),
        _ => redact_keys(&LOGIN.replace_all(argument, format!("://{REDACTED}@"))),
    }
}

/// Whether a line of a file, counted from 0, may hold a secret. The file may be broken, so this errs towards yes.
pub fn may_be_on_line(text: &str, index: usize) -> bool {
    static ANYWHERE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)kind["']?\s*:\s*["']?Secret|stringData|PRIVATE KEY-----"#).expect("the pattern is valid")
    });
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t', '-']).len();
    // The line itself, last, after those that it is nested under.
    let mut nesting: Vec<&str> = Vec::new();
    for line in text.lines().take(index + 1).filter(|line| !line.trim().is_empty()) {
        nesting.truncate(nesting.partition_point(|outer| indent(outer) < indent(line)));
        nesting.push(line);
    }
    ANYWHERE.is_match(text)
        || nesting.iter().any(|line| is_secret(line))
        || nesting.last().is_some_and(|line| LOGIN.is_match(line) || redact_keys(line) != *line)
}

/// Hides the credentials of a cluster in a program's output, line by line.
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
            return begin.map(|at| format!("{}{REDACTED}\n", &line[..at])).unwrap_or_default();
        }
        CREDENTIAL.replace_all(line, format!("${{1}}{REDACTED}")).into_owned()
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

#[cfg(test)]
#[test]
fn a_plugins_credentials_are_hidden_and_the_rest_of_a_corefile_is_kept() {
    let corefile =
        |secret| format!("keycloak.test:53 {{\n\troute53 a.test.:Z1 {{\n\t\taws_access_key {secret}\n\t}}\n}}");
    assert_eq!(redact_lines(&corefile("ID hunter2")), corefile(REDACTED));
}

#[cfg(test)]
#[rstest::rstest]
#[case("API_TOKEN=hunter2", "API_TOKEN=(redacted)")]
#[case("--password=hunter2", "--password=(redacted)")]
#[case("abcdef.0123456789abcdef", "(redacted)")]
#[case("https://me:hunter2@charts.test/dns", "https://(redacted)@charts.test/dns")]
#[case("KUBECONFIG=/etc/kubernetes/admin.conf", "KUBECONFIG=/etc/kubernetes/admin.conf")]
fn a_secret_argument_is_hidden(#[case] argument: &str, #[case] shown: &str) {
    assert_eq!(redact_argument(argument), shown);
}
