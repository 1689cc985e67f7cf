use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::Diagnostic;

/// Microseconds: since the Unix epoch for a moment, or between two moments for a length.
pub type Micros = i64;

pub const SECOND: Micros = 1_000_000;

pub fn now() -> Micros {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as Micros)
}

/// Reads a time as Kubernetes and its nodes write it.
pub fn parse_moment(timestamp: &str) -> Option<Micros> {
    Some(timestamp.parse::<jiff::Timestamp>().ok()?.as_microsecond())
}

pub fn millis(micros: Micros) -> f64 {
    micros as f64 / 1000.0
}

/// A moment in UTC, to the second. `None` if the format has no room for its year.
pub fn rfc3339(moment: Micros) -> Option<String> {
    let time = UNIX_EPOCH.checked_add(Duration::from_micros(moment.try_into().ok()?))?;
    let mut text = String::new();
    fmt::write(&mut text, format_args!("{}", humantime::format_rfc3339_seconds(time))).ok().map(|()| text)
}

/// The time between two moments, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Range {
    pub start: Micros,
    pub end: Micros,
}

impl Range {
    pub fn new(start: Micros, end: Micros) -> Self {
        Self { start, end }
    }

    pub fn len(self) -> Micros {
        self.end - self.start
    }

    pub fn contains(self, moment: Micros) -> bool {
        (self.start..=self.end).contains(&moment)
    }

    pub fn intersect(self, other: Range) -> Option<Range> {
        let common = Range::new(self.start.max(other.start), self.end.min(other.end));
        (common.start <= common.end).then_some(common)
    }

    /// Whether the two share more than a moment.
    pub fn overlaps(self, other: Range) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// What is left of this range outside of some others, in order.
    pub fn without(self, others: impl IntoIterator<Item = Range>) -> Vec<Range> {
        let mut others: Vec<Range> = others.into_iter().filter(|other| other.start < other.end).collect();
        others.sort_by_key(|other| other.start);
        let (mut left, mut from) = (Vec::new(), self.start);
        for other in others.into_iter().chain([Range::new(self.end, self.end)]) {
            let to = other.start.min(self.end);
            left.extend((from < to).then_some(Range::new(from, to)));
            from = from.max(other.end);
        }
        left
    }

    /// How much of this range the given ranges cover. They must not overlap each other.
    pub fn covered_by(self, ranges: &[Range]) -> Micros {
        ranges.iter().filter_map(|range| range.intersect(self)).map(Range::len).sum()
    }
}

/// A length of time as people write it: `90s`, `1m30s`, `1.5m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl Span {
    pub const MAX: Span = Span::secs(30 * 24 * 3600);

    pub const fn secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub const fn millis(milliseconds: u64) -> Self {
        Self(Duration::from_millis(milliseconds))
    }

    pub fn micros(self) -> Micros {
        self.0.as_micros() as Micros
    }
}

impl FromStr for Span {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        match humantime::parse_duration(text.trim()) {
            Ok(duration) if duration <= Self::MAX.0 => Ok(Self(duration)),
            Ok(_) => {
                Err(Diagnostic::new(format!("{text:?} is longer than 30 days"))
                    .help("minutes are written with a small m"))
            }
            Err(_) => Err(Diagnostic::new(format!("{text:?} is not a duration"))
                .help("write a number with a unit, such as 250ms, 90s or 1m30s")),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&humantime::format_duration(self.0).to_string().replace(' ', ""))
    }
}

super::shape::serde_as_text!(Span, "pattern": r"^\s*([0-9][0-9.]*\s*[A-Za-zµ]+\s*)+$", "examples": ["250ms", "90s", "1m30s"]);

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    fn spellings_of_ninety_seconds_are_equal(#[values("90s", "1m30s", "1m 30s", "1.5m", "90000ms")] text: &str) {
        assert_eq!(text.parse(), Ok(Span::secs(90)));
    }

    #[rstest]
    fn a_missing_unit_or_an_absurd_length_is_refused(#[values("90", "", "-1s", "5M", "soon")] text: &str) {
        assert!(text.parse::<Span>().is_err());
    }
}
