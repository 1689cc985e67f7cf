use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

use super::exit::Exit;
use super::print::print;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that is to read the script
    shell: Shell,
}

pub fn run(args: &Args, all: &Command) -> Result<Exit> {
    // The generator would offer the hidden commands too.
    let mut offered = Command::new("dnsdrill")
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut offered, "dnsdrill", &mut script);
    print(&String::from_utf8(script)?).map(|()| Exit::AsExpected)
}
