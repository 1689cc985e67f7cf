//! Where a scenario's text comes from.

use std::path::{Path, PathBuf};

use crate::model::{Diagnostic, assets, text};
use crate::scenario::read_text;

#[derive(Clone, Debug)]
pub struct Source {
    /// The file's name in messages.
    pub label: String,
    pub text: String,
    /// What relative paths start from. A built-in scenario has none.
    pub(super) dir: Option<PathBuf>,
}

impl Source {
    pub fn builtins() -> Vec<Source> {
        let source = |file: &include_dir::File<'_>| Source {
            label: format!("scenarios/{}", file.path().display()),
            text: String::from_utf8_lossy(file.contents()).into_owned(),
            dir: None,
        };
        assets::files(&assets::SCENARIOS).into_iter().map(source).collect()
    }

    /// The built-in scenario of this name, or else the file at this path.
    pub fn find(name: &Path) -> Result<Source, Diagnostic> {
        let mut builtins = Source::builtins();
        if let Some(index) = builtins.iter().position(|builtin| Path::new(builtin.stem()) == name) {
            return Ok(builtins.swap_remove(index));
        }
        let label = name.display().to_string();
        if text::is_label(&label) && !name.exists() {
            let help = text::suggest(&label, builtins.iter().map(Source::stem));
            return Err(Diagnostic::new(format!("{label:?} is neither a built-in scenario nor a file")).help(help));
        }
        Ok(Source { label, text: read_text(name)?, dir: name.parent().map(Path::to_owned) })
    }

    /// What [`Source::find`] finds it by.
    pub fn name(&self) -> &str {
        if self.dir.is_some() { &self.label } else { self.stem() }
    }

    fn stem(&self) -> &str {
        self.label.rsplit('/').next().unwrap_or_default().trim_end_matches(".yaml")
    }
}
