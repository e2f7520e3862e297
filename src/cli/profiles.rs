//! `kubefault profiles`.

use std::cmp::Reverse;
use std::io::{self, Read};

use super::terminal::{complain, print};
use super::{CommandResult, FINDING};
use crate::base::text::table;
use crate::profile::{self, Profile, builtin};

/// `--for -` may be given a whole CI log.
const MAX_INPUT_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Print this one as YAML, to copy and change
    name: Option<String>,
    /// List those that produce this error; `-` reads it from standard input
    #[arg(
        long = "for",
        value_name = "TEXT",
        conflicts_with = "name",
        allow_hyphen_values = true
    )]
    error: Option<String>,
}

/// A row of the listing.
struct ListingRow {
    /// How well its symptom fits the error that was asked about.
    score: usize,
    name: String,
    symptom: String,
    description: String,
}

pub fn profiles(args: Args) -> CommandResult {
    if let Some(name) = args.name {
        return print(builtin::find(&name)?);
    }
    let entries = match args.error.as_deref() {
        None => all()?,
        Some("-") => explaining(&read_input()?)?,
        Some(error) => explaining(error)?,
    };
    if entries.is_empty() {
        complain("no profile or rule is known to produce that; try a shorter part of it");
        return Ok(FINDING);
    }
    let mut rows = vec![["NAME", "CLIENTS PRINT", "WHAT HAPPENS"].map(String::from)];
    for entry in entries {
        rows.push([entry.name, entry.symptom, entry.description]);
    }
    print(table(&rows))
}

fn all() -> Result<Vec<ListingRow>, profile::Error> {
    let mut entries = Vec::new();
    for (name, _) in builtin::ALL {
        let profile = Profile::load(name, None)?;
        entries.push(ListingRow {
            score: 0,
            name: name.to_string(),
            symptom: profile.symptoms.first().cloned().unwrap_or_default(),
            description: profile.description,
        });
    }
    Ok(entries)
}

/// The built-ins and single rules that produce `error`, the best fit first.
fn explaining(error: &str) -> Result<Vec<ListingRow>, profile::Error> {
    let mut entries = Vec::new();
    for (name, _) in builtin::ALL {
        let profile = Profile::load(name, None)?;
        if let Some((score, symptom)) = builtin::explains(&profile.symptoms, error) {
            entries.push(ListingRow {
                score,
                name: name.to_string(),
                symptom: symptom.into(),
                description: profile.description.clone(),
            });
        }
    }
    for (symptom, rule) in builtin::SINGLE_FAULTS {
        if let Some((score, _)) = builtin::explains(std::slice::from_ref(symptom), error) {
            entries.push(ListingRow {
                score,
                name: "(a rule)".into(),
                symptom: symptom.to_string(),
                description: format!("--rule '{rule}'"),
            });
        }
    }
    entries.sort_by_key(|entry| Reverse(entry.score));
    Ok(entries)
}

fn read_input() -> io::Result<String> {
    let mut pasted = Vec::new();
    io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut pasted)?;
    Ok(String::from_utf8_lossy(&pasted).into())
}
