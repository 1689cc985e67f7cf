//! A report as the workflow commands with which GitHub Actions marks the lines of a pull request.

use super::report::{Finding, RENDERED, Report};
use crate::model::shape::variant_name;
use crate::model::text::{inert, printable};

/// The user's text cannot end the command, or begin another.
fn data(text: &str) -> String {
    inert(&printable(text)).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

impl Report {
    pub fn annotations(&self) -> String {
        let command = |Finding { rule, severity, place, message, fix, scenario }: &Finding| {
            let place = match place.file.strip_suffix(RENDERED) {
                Some(source) => format!("file={}", property(source)),
                None => format!("file={},line={}", property(place.file.trim_start_matches("./")), place.line),
            };
            let see = scenario.as_ref().map(|name| format!("\nsee: dnsdrill scenario {name}")).unwrap_or_default();
            let message = data(&format!("{message}\nfix: {fix}{see}"));
            format!("::{} {place},title={}::{message}\n", variant_name(severity), variant_name(rule))
        };
        let rest: String = self.remarks().into_iter().chain([self.summary()]).map(|line| line + "\n").collect();
        self.findings.iter().map(command).chain([inert(&printable(&rest))]).collect()
    }
}
