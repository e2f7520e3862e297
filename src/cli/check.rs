//! `kubefault check`.

use super::terminal::{print, say, warn};
use super::{CommandResult, FINDING};
use crate::base::text::{count, printable};
use crate::profile::{Mode, Profile};

#[derive(clap::Args)]
pub struct Args {
    /// Profile files, or names of built-ins
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// Also refuse rules that cannot work in this mode
    #[arg(long, value_parser = super::mode::parser(), ignore_case = true)]
    mode: Option<Mode>,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
}

pub fn check(args: &Args) -> CommandResult {
    let mut status = 0;
    for file in &args.files {
        let profile = match Profile::load(file, args.mode) {
            Ok(profile) => profile,
            Err(cause) => {
                say(&printable(&cause.to_string()));
                status = FINDING;
                continue;
            }
        };
        warn(&profile.warnings);
        let name = printable(file);
        let rules = count(profile.rules.len(), "rule");
        if profile.warnings.is_empty() {
            print(format!("{name}: ok, {rules}\n"))?;
            continue;
        }
        let warnings = count(profile.warnings.len(), "warning");
        if args.strict {
            print(format!("{name}: FAILED, {rules}, {warnings}\n"))?;
            status = FINDING;
        } else {
            print(format!("{name}: ok, {rules}, {warnings}\n"))?;
        }
    }
    Ok(status)
}
