//! `kubefault check`.

use super::terminal::{print, say};
use super::{FINDING, Outcome};
use crate::base::text::{count, printable};
use crate::profile::{Mode, Profile};

#[derive(clap::Args)]
pub struct Args {
    /// Profile files, or names of built-ins
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// Also refuse rules that cannot work in this mode
    #[arg(long, value_enum, ignore_case = true)]
    mode: Option<Mode>,
}

pub fn check(args: &Args) -> Outcome {
    let mut status = 0;
    for file in &args.files {
        match Profile::load(file, args.mode) {
            Ok(profile) => {
                _ = print(format!(
                    "{}: ok, {}\n",
                    printable(file),
                    count(profile.rules.len(), "rule")
                ))?
            }
            Err(cause) => {
                say(&printable(&cause.to_string()));
                status = FINDING;
            }
        }
    }
    Ok(status)
}
