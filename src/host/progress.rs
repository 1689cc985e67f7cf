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
    has_log: bool,
}

/// Where one job reports what it does.
#[derive(Clone)]
pub struct Progress {
    screen: Screen,
    bar: ProgressBar,
}

fn is_verbose() -> bool {
    tracing::enabled!(tracing::Level::DEBUG)
}

impl Screen {
    pub fn new() -> Self {
        // The lines of the verbose log would tear the spinners.
        let target = if is_verbose() { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self { bars: MultiProgress::with_draw_target(target), start: Instant::now(), has_log: true }
    }

    /// For jobs so many that their lines would bury all others. They keep their spinners.
    pub fn without_log(&self) -> Self {
        Self { has_log: is_verbose(), ..self.clone() }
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
        self.show(&activity);
        self.note(activity);
    }

    /// Changes the spinner's text, and leaves the log as it is.
    pub fn show(&self, text: impl AsRef<str>) {
        self.bar.set_message(printable(&hide(text.as_ref())).replace('\n', " "));
    }

    /// What the job last said that it does.
    pub fn activity(&self) -> String {
        self.bar.message()
    }

    /// Says what happened.
    pub fn note(&self, event: impl AsRef<str>) {
        if !self.screen.has_log {
            return;
        }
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
