//! Progress on standard error: a log, and on a terminal a spinner for each job below it.

use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::model::secret::hide;
use crate::model::text::{inert, printable};

#[derive(Clone)]
pub struct Screen {
    bars: MultiProgress,
    start: Instant,
}

/// Where one job reports what it does.
#[derive(Clone)]
pub struct Progress {
    screen: Screen,
    bar: ProgressBar,
}

impl Screen {
    pub fn new() -> Self {
        // The lines of the verbose log would tear the spinners.
        let is_verbose = tracing::enabled!(tracing::Level::DEBUG);
        let target = if is_verbose { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self { bars: MultiProgress::with_draw_target(target), start: Instant::now() }
    }

    pub fn job(&self, title: &str) -> Progress {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed:>4} {prefix}: {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::new_spinner().with_style(style).with_prefix(title.to_owned());
        let bar = self.bars.add(bar.with_finish(ProgressFinish::AndClear));
        if !self.bars.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Progress { screen: self.clone(), bar }
    }
}

impl Progress {
    /// Says what the job does from now on.
    pub fn begin(&self, activity: impl AsRef<str>) {
        self.bar.reset_elapsed();
        self.bar.set_message(printable(&hide(activity.as_ref())).replace('\n', " "));
        self.note(activity);
    }

    /// What the job last said that it does.
    pub fn activity(&self) -> String {
        self.bar.message()
    }

    /// Says what happened.
    pub fn note(&self, event: impl AsRef<str>) {
        let seconds = self.screen.start.elapsed().as_secs();
        let event = printable(&hide(event.as_ref()));
        let line = format!("[{:>2}:{:02}] {}: {event}", seconds / 60, seconds % 60, self.bar.prefix());
        let line = inert(&line);
        // Tests capture only what the macro prints, and that would panic once the terminal is gone.
        if cfg!(test) {
            return eprintln!("{line}");
        }
        self.screen.bars.suspend(|| writeln!(std::io::stderr(), "{line}").ok());
    }
}
