//! `kubefault accept`.

use super::terminal::{complain, print};
use super::{CommandResult, explore};
use crate::base::text::printable;
use crate::project::{self, KNOWN_FILE, Project, Request};
use crate::results::KnownStatus;

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding of the last search, or its first digits
    id: String,
    /// Why it may stay, for whoever reads kubefault.known.yaml
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = reason)]
    reason: String,
    /// It is meant to be so, and is no bug
    #[arg(long)]
    by_design: bool,
}

pub fn accept(args: Args) -> CommandResult {
    let project = Project::enter(explore::file_options(), &mut Request::default(), complain)?;
    let status = if args.by_design {
        KnownStatus::ByDesign
    } else {
        KnownStatus::Bug
    };
    let entry = project.entry(project.locate(&args.id)?, status, args.reason)?;
    project::accept(&entry, &project.names())?;

    let mut text = format!("Accepted {}: {}\n", entry.id, printable(&entry.finding));
    for sentence in entry.with.values() {
        text += &format!("  and beside it: {}\n", printable(sentence));
    }
    print(
        text + &format!(
            "Commit {KNOWN_FILE}. A search now shows this finding, and does not fail on it.\n"
        ),
    )
}

fn reason(given: &str) -> Result<String, &'static str> {
    if given.trim().is_empty() {
        return Err("say why it may stay, such as 'tracked in #41'");
    }
    Ok(given.into())
}
