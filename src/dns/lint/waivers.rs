//! Findings that the user has accepted, with a reason: in a comment, or in an annotation, which outlasts rendering.

use std::collections::HashMap;

use super::report::{Finding, Report, Rule, Waived};
use crate::dns::manifest::File;
use crate::model::shape::variant_name;
use crate::model::{Diagnostic, Mark, text};

const COMMENT: &str = "# dnsdrill-waive ";

fn read(name: &str, reason: &str) -> Result<(Rule, String), Diagnostic> {
    let Some(rule) = Rule::ALL.iter().copied().find(|rule| variant_name(rule) == name) else {
        let help = text::suggest(name, Rule::ALL.iter().map(variant_name));
        return Err(Diagnostic::new(format!("there is no rule {name:?} to waive")).help(help));
    };
    if reason.trim().is_empty() {
        return Err(Diagnostic::new(format!("the waiver of {name} gives no reason"))
            .help(format!("write `{COMMENT}{name}: REASON`")));
    }
    Ok((rule, reason.trim().to_owned()))
}

/// By the line that each is for: its own, or if it has that to itself, the next that is no comment.
fn comments(file: &File) -> Result<HashMap<(usize, Rule), String>, Diagnostic> {
    let (mut waivers, mut pending) = (HashMap::new(), Vec::new());
    for (text, line) in file.text.lines().zip(1..) {
        if let Some((before, waiver)) = text.split_once(COMMENT) {
            let (name, reason) = waiver.split_once(':').unwrap_or((waiver, ""));
            let mark = Mark { line, column: before.chars().count() + 1 };
            pending
                .push(read(name.trim(), reason).map_err(|problem| problem.at(mark).in_file(&file.name, &file.text))?);
        }
        if !text.trim_start().starts_with('#') {
            waivers.extend(pending.drain(..).map(|(rule, reason)| ((line, rule), reason)));
        }
    }
    Ok(waivers)
}

pub fn apply(files: &[File], report: &mut Report) -> Result<(), Diagnostic> {
    let mut by_file = HashMap::new();
    // In one line of JSON, a Corefile's comment would take the rest of the file for its reason.
    for file in
        files.iter().filter(|file| file.text.contains(COMMENT) && !file.text.trim_start().starts_with(['{', '[']))
    {
        by_file.insert(&file.name, comments(file)?);
    }
    for finding in std::mem::take(&mut report.findings) {
        let Finding { rule, place, .. } = &finding;
        let mut reason = by_file.get(&place.file).and_then(|waivers| waivers.get(&(place.line, *rule))).cloned();
        for (name, said) in &place.waivers {
            let mark = Mark { line: place.line, column: 1 };
            let (waived, said) = read(name, said).map_err(|problem| problem.at(mark).of_named_file(&place.file))?;
            reason = reason.or((waived == *rule).then_some(said));
        }
        match reason {
            Some(reason) => report.waived.push(Waived { finding, reason }),
            None => report.findings.push(finding),
        }
    }
    Ok(())
}
