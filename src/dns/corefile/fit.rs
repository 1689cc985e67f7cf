//! Makes a Corefile that was written for a new CoreDNS load on an older one.

use super::{Error, Version, load::GRAMMAR, parse::parse};

/// Drops the options, and the last arguments of options, that `version` is too old for. It may be any version.
///
/// It drops no plugin, since a server block without its `view`, say, would answer other clients.
pub fn fit(text: &str, version: Version) -> Result<String, Error> {
    let mut file = parse(text)?;
    for (plugin, known) in GRAMMAR.plugins.iter().filter(|(_, known)| known.since <= Some(version)) {
        for (name, forms) in known.options.iter().flatten() {
            for option in file.options(plugin, name) {
                let arguments: Vec<String> = file[option].arguments().iter().map(|it| it.value().to_owned()).collect();
                if forms.since() > Some(version) {
                    file.remove(option);
                } else if forms.accept(&arguments, Version::newest()) {
                    let kept = (0..=arguments.len()).rfind(|count| forms.accept(&arguments[..*count], version));
                    kept.filter(|count| *count < arguments.len()).inspect(|count| file.keep_arguments(option, *count));
                }
            }
        }
    }
    Ok(file.print())
}
