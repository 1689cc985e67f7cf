//! This process's command line, for whoever wants to repeat it.

use crate::model::secret::{REDACTED, is_secret};

/// A line to paste into a shell. It lacks `--out`, since that folder cannot be used again.
pub fn invocation() -> Option<String> {
    command_line(std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()))
}

/// The same for other arguments.
pub fn command_line(mut arguments: impl Iterator<Item = String>) -> Option<String> {
    let mut words = vec!["dnsdrill".to_owned()];
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--out" => drop(arguments.next()),
            // Nothing tells which arguments of another program are secret.
            "--" => {
                words.extend([argument].into_iter().chain(arguments.next()));
                words.extend(arguments.by_ref().last().map(|_| REDACTED.to_owned()));
            }
            _ if argument.starts_with("--out=") => {}
            _ => words.push(without_secret(argument)),
        }
    }
    shlex::try_join(words.iter().map(String::as_str)).ok()
}

/// Hides what follows a secret name in `NAME=VALUE` and `--set=NAME=VALUE`.
fn without_secret(argument: String) -> String {
    let end = argument.match_indices('=').map(|(at, _)| at).find(|at| is_secret(&argument[..*at]));
    end.map(|end| format!("{}={REDACTED}", &argument[..end])).unwrap_or(argument)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("scenario 'my drill.yaml' --out a --set outage=5s", "scenario 'my drill.yaml' --set outage=5s")]
    #[case("scenario --out=a '$(reboot)'", "scenario '$(reboot)'")]
    #[case("--set apiToken=a=b --set=password=c", "--set 'apiToken=(redacted)' '--set=password=(redacted)'")]
    #[case("watch -- helm -p abc --out x", "watch -- helm '(redacted)'")]
    #[case("watch -- ./upgrade", "watch -- ./upgrade")]
    fn a_shell_reads_the_line_as_it_was_typed_less_folder_and_secrets(#[case] typed: &str, #[case] kept: &str) {
        let line = super::command_line(shlex::split(typed).unwrap().into_iter()).unwrap();
        assert_eq!(shlex::split(&line), shlex::split(&format!("dnsdrill {kept}")));
    }
}
