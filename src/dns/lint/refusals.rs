//! The rule on whether CoreDNS loads a Corefile.

use std::collections::HashMap;

use super::options::{Answer, Question};
use super::report::{Report, Rule, Severity};
use super::texts::Corefile;
use crate::dns::corefile::{At, Objection, Reason, Version, unbalanced_brace};
use crate::dns::manifest::dns::Program;
use crate::model::Diagnostic;

const RULE: Rule = Rule::CorefileRefused;

pub fn lint(corefile: &Corefile<'_>, answers: Option<&HashMap<Question, Answer>>, report: &mut Report) {
    let before = report.findings.len();
    if answers.is_none_or(|answers| !ask(corefile, answers, report)) {
        judge(corefile, report);
    }
    if report.findings[before..].iter().any(|finding| finding.severity == Severity::Error) {
        return;
    }
    for (source, text) in corefile.texts.iter().enumerate() {
        let Some((line, brace)) = unbalanced_brace(text.content) else { continue };
        let effect = if brace == '}' { "closes nothing, and is taken for a zone" } else { "is never closed" };
        let problem = Diagnostic::new(format!("this `{brace}` {effect}")).help("mend the braces here or above");
        report.warn(RULE, corefile.place(At { source, line }), problem);
    }
}

/// Returns whether the real program has settled it.
fn ask(corefile: &Corefile<'_>, answers: &HashMap<Question, Answer>, report: &mut Report) -> bool {
    let is_node_cache = corefile.reader.is_some_and(|reader| reader.server.program == Program::NodeCache);
    let lacks_file = corefile.loaded.missing_files().next().is_some();
    let question = Question(corefile.texts.iter().map(|text| (text.path.clone(), text.content.to_owned())).collect());
    let held =
        corefile.loaded.objections.iter().find(|it| corefile.version.is_some_and(|version| it.holds_for(version)));
    let doubt = match answers.get(&question) {
        _ if corefile.is_import || is_node_cache => "it is not whole, or not its to read",
        Some(Answer::Loads) => return true,
        // What it says may be about that, and what the rule itself finds is not.
        Some(Answer::Refused(_)) if lacks_file || corefile.loaded.has_blanks => match held {
            Some(_) => return false,
            None => "it lacks an imported file or the value of a variable",
        },
        Some(Answer::Refused(said)) => {
            let help = held
                .and_then(|it| explain(it, corefile.version?, |at| at.line.to_string()).help)
                .unwrap_or("mend what it names".to_owned());
            let at = named_line(corefile, said).or(held.map(|objection| objection.at)).unwrap_or_default();
            report.error(
                RULE,
                corefile.place(at),
                Diagnostic::new(format!("the binary refuses {}: {said}", corefile.title())).help(help),
            );
            return true;
        }
        Some(Answer::Unknown(why)) => why,
        None => {
            report.questions.push(question);
            return false;
        }
    };
    report.cannot_tell(RULE, format!("the binary has not judged {}: {doubt}", corefile.title()));
    false
}

fn named_line(corefile: &Corefile<'_>, said: &str) -> Option<At> {
    let (path, line) = said.split_once(" - ")?.0.rsplit_once(':')?;
    let source =
        corefile.texts.iter().position(|text| text.path.file_name() == std::path::Path::new(path).file_name())?;
    Some(At { source, line: line.parse().ok()? })
}

fn judge(corefile: &Corefile<'_>, report: &mut Report) {
    let (version, loaded) = (corefile.version, &corefile.loaded);
    // Nothing says that a bare Corefile is for another build.
    let is_stock = corefile.reader.is_none_or(|reader| reader.is_stock());
    for objection in &loaded.objections {
        let (what, place) = (&objection.what, corefile.place(objection.at));
        let assumed = version.unwrap_or(Version::newest());
        let line = |at| match corefile.place(at) {
            other if other.file == corefile.place(objection.at).file => other.line.to_string(),
            other => format!("{} of {}", other.line, other.file),
        };
        let problem = || explain(objection, assumed, line);
        match &objection.reason {
            Reason::Since(_) | Reason::Removed(_) if version.is_none() => {}
            Reason::Unknown { is_plugin, resembles } if version.is_none() || *is_plugin && !is_stock => {
                let fix = resembles
                    .as_ref()
                    .map_or("remove it, unless your build has it".to_owned(), |it| format!("write `{it}`"));
                report.warn(
                    RULE,
                    place,
                    Diagnostic::new(format!("no stock CoreDNS up to {} has {what}", Version::newest())).help(fix),
                );
            }
            _ if version.is_none() && objection.from.is_some() => report.warn(RULE, place, problem()),
            _ if objection.holds_for(assumed) => report.error(RULE, place, problem()),
            Reason::Unknown { .. } | Reason::Invalid(_) if assumed > Version::newest() => {
                let mut problem = problem();
                problem.message =
                    format!("CoreDNS up to {} refuses {what}, and dnsdrill knows no later one", Version::newest());
                report.warn(RULE, place, problem);
            }
            _ => {}
        }
    }
    for (at, pattern) in loaded.missing_files() {
        let place = corefile.place(*at);
        report
            .cannot_tell(RULE, format!("{pattern}, which {}:{} imports, is not in the input", place.file, place.line));
    }
    if version.is_none() {
        report.cannot_tell(RULE, unknown_version(corefile));
    }
}

/// Why a version refuses something, and the remedy. `line` turns a place in the Corefile into the line to name.
pub fn explain(objection: &Objection, version: Version, line: impl Fn(At) -> String) -> Diagnostic {
    let what = &objection.what;
    match &objection.reason {
        Reason::Repeated(first) => {
            Diagnostic::new(format!("{what} is defined twice, first on line {}: CoreDNS does not start", line(*first)))
                .help("join the two")
        }
        Reason::Since(since) => Diagnostic::new(format!("CoreDNS {version} refuses {what}, which came with {since}"))
            .help(format!("remove it, or run {since} or later")),
        Reason::Removed(removed) => {
            Diagnostic::new(format!("CoreDNS {version} refuses {what}, which went with {removed}"))
                .help(format!("remove it, or try `dnsdrill migrate --from OLD --to {version}`"))
        }
        Reason::Unknown { resembles, .. } => {
            Diagnostic::new(format!("CoreDNS {version} refuses {what}, which it does not know"))
                .help(resembles.as_ref().map_or("remove it".to_owned(), |name| format!("write `{name}`")))
        }
        Reason::Invalid(remedy) => Diagnostic::new(format!("CoreDNS refuses {what}")).help(remedy),
        Reason::Syntax(remedy) => Diagnostic::new(format!("CoreDNS cannot read past {what}")).help(*remedy),
    }
}

/// With the range of versions that would do.
fn unknown_version(corefile: &Corefile<'_>) -> String {
    let bounded = |bound: fn(&Reason) -> Option<Version>| {
        corefile.loaded.objections.iter().filter_map(move |it| Some((bound(&it.reason)?, &it.what)))
    };
    let since = bounded(|reason| if let Reason::Since(since) = reason { Some(*since) } else { None }).max();
    let removed = bounded(|reason| if let Reason::Removed(removed) = reason { Some(*removed) } else { None }).min();
    let since = since.map(|(since, what)| format!("; {what} needs {since} or later")).unwrap_or_default();
    let removed = removed.map(|(removed, what)| format!("; {what} is refused from {removed}")).unwrap_or_default();
    let cause = match corefile.reader {
        Some(reader) if reader.server.program == Program::NodeCache => "node-cache does not tell which CoreDNS reads",
        _ => "no image's tag and no --coredns tells which CoreDNS reads",
    };
    format!("{cause} {}{since}{removed}", corefile.title())
}
