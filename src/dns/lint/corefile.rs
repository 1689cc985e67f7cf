//! The rules on Corefiles.

use super::input::Text;
use super::report::{Report, Rule, Severity};
use crate::dns::corefile::{self, Objection, Reason};
use crate::dns::manifest::dns::Program;
use crate::dns::manifest::split_image;
use crate::model::Diagnostic;

/// The images that are built from CoreDNS's own list of plugins.
const STOCK_IMAGES: [&str; 5] =
    ["coredns/coredns", "k8s.gcr.io/coredns", "registry.k8s.io/coredns", "eks/coredns", "coredns-coredns"];

pub fn refusals(text: &Text<'_>, report: &mut Report) {
    let inspection = match &text.inspection {
        Ok(inspection) => inspection,
        Err(error @ (corefile::Error::Syntax { line, .. } | corefile::Error::StubDomain { line, .. })) => {
            let (severity, effect) = match error.is_fatal() {
                true => (Severity::Error, "CoreDNS cannot read it"),
                false => (Severity::Warning, "CoreDNS may take a brace for a part of a zone's name"),
            };
            let problem = Diagnostic::new(format!("{}, {error}: {effect}", text.title()))
                .help("mend the braces and quotes here or above");
            return report.add(severity, Rule::CorefileRefused, text.place(*line), problem);
        }
    };
    let objections = inspection.objections();
    objections.iter().for_each(|objection| judge(text, objection, report));
    if text.version.is_none() {
        report.cannot_tell(Rule::CorefileRefused, unknown_version(text, &objections));
    }
}

fn judge(text: &Text<'_>, objection: &Objection, report: &mut Report) {
    let (what, place) = (&objection.what, text.place(objection.line));
    let refuser = text.version.filter(|version| objection.holds_for(*version));
    let said = match (&objection.reason, refuser) {
        (Reason::Repeated(first), _) => {
            let first = text.place(*first).line;
            Diagnostic::new(format!("{what} is defined twice, first on line {first}: CoreDNS does not start"))
                .help("join the two")
        }
        (Reason::Since(since), Some(version)) => {
            Diagnostic::new(format!("CoreDNS {version} refuses {what}, which came with {since}"))
                .help(format!("remove it, or run {since} or later"))
        }
        (Reason::Removed(removed), Some(version)) => {
            Diagnostic::new(format!("CoreDNS {version} refuses {what}, which went with {removed}"))
                .help(format!("rewrite the Corefile with `dnsdrill migrate --from OLD --to {version}`"))
        }
        (Reason::Since(_) | Reason::Removed(_), None) => return,
        (Reason::Unknown { is_plugin, resembles }, _) => {
            let image = text.reader.map(|reader| split_image(reader.server.image()).0);
            let is_stock = image.is_some_and(|image| STOCK_IMAGES.iter().any(|stock| image.ends_with(stock)));
            let fix = resembles.as_ref().map_or("remove it".to_owned(), |name| format!("write `{name}`"));
            match refuser.filter(|_| is_stock || !is_plugin) {
                Some(version) => {
                    Diagnostic::new(format!("CoreDNS {version} refuses {what}, which it does not know")).help(fix)
                }
                None if resembles.is_some() => {
                    return report.warn(
                        Rule::CorefileRefused,
                        place,
                        Diagnostic::new(format!("{what} looks misspelt")).help(fix),
                    );
                }
                None => {
                    let (file, line) = (place.file, place.line);
                    let reason = format!("dnsdrill does not know {what} ({file}:{line}), but some CoreDNS may");
                    return report.cannot_tell(Rule::CorefileRefused, reason);
                }
            }
        }
    };
    report.error(Rule::CorefileRefused, place, said);
}

/// With the range of versions that would do.
fn unknown_version(text: &Text<'_>, objections: &[Objection]) -> String {
    let bounded = |bound: fn(&Reason) -> Option<corefile::Version>| {
        objections.iter().filter_map(move |objection| Some((bound(&objection.reason)?, &objection.what)))
    };
    let since = bounded(|reason| if let Reason::Since(since) = reason { Some(*since) } else { None }).max();
    let removed = bounded(|reason| if let Reason::Removed(removed) = reason { Some(*removed) } else { None }).min();
    let since = since.map(|(since, what)| format!("; {what} needs {since} or later")).unwrap_or_default();
    let removed = removed.map(|(removed, what)| format!("; {what} is refused from {removed}")).unwrap_or_default();
    let cause = match text.reader {
        Some(reader) if reader.server.program == Program::NodeCache => "node-cache does not tell which CoreDNS reads",
        _ => "no image's tag and no --coredns tells which CoreDNS reads",
    };
    format!("{cause} {}{since}{removed}", text.title())
}

/// Only a server behind a Service has endpoints that must be withdrawn before it stops.
pub fn lameduck(text: &Text<'_>, report: &mut Report) {
    if text.is_import || text.is_node_local() {
        return;
    }
    let Ok(inspection) = &text.inspection else {
        return report.cannot_tell(Rule::NoLameduck, format!("{} cannot be read", text.title()));
    };
    let (healths, kubernetes) = (inspection.uses("health"), inspection.uses("kubernetes"));
    let is_zero = |time: &&str| *time == "0" || humantime::parse_duration(time).is_ok_and(|time| time.is_zero());
    let waits =
        healths.iter().filter_map(|health| health.option("lameduck")).any(|it| !it.arguments().iter().any(is_zero));
    let has_hook = text.reader.is_some_and(|reader| reader.server.container()["lifecycle"]["preStop"].is_object());
    if waits || has_hook {
        return;
    }
    if text.reader.is_none() && kubernetes.is_empty() {
        return report.cannot_tell(Rule::NoLameduck, format!("nothing shows that {} serves a cluster", text.title()));
    }
    if healths.is_empty() && !inspection.imports().is_empty() {
        return report.cannot_tell(Rule::NoLameduck, format!("{} may import `health`", text.title()));
    }
    let line = healths.first().or(kubernetes.first()).map_or(1, |plugin| plugin.line());
    let problem = Diagnostic::new("without a lameduck, CoreDNS stops at once while nodes still send it queries")
        .help("give the health plugin a block with `lameduck 5s`, or longer");
    report.warn(Rule::NoLameduck, text.place(line), problem);
}
