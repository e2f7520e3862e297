//! `kubefault profiles`.

use std::cmp::Reverse;
use std::io::Read;

use super::terminal::{complain, print};
use super::{FINDING, Outcome};
use crate::base::text::table;
use crate::profile::{self, Profile, builtin};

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

pub fn profiles(mut args: Args) -> Outcome {
    if let Some(name) = args.name {
        return print(builtin::find(&name)?);
    }
    if let Some(error) = args.error.as_mut().filter(|error| *error == "-") {
        let mut pasted = Vec::new();
        std::io::stdin()
            .take(profile::MAX_BYTES as u64 * 64)
            .read_to_end(&mut pasted)?;
        *error = String::from_utf8_lossy(&pasted).into();
    }
    let mut found = Vec::new();
    for (name, _) in builtin::ALL {
        let profile = Profile::load(name, None)?;
        let symptom = match &args.error {
            Some(error) => builtin::explains(&profile.symptoms, error),
            None => Some((0, profile.symptoms.first().map_or("", String::as_str))),
        };
        found.extend(symptom.map(|(score, symptom)| {
            (
                Reverse(score),
                [name, symptom, &profile.description].map(String::from),
            )
        }));
    }
    for (symptom, rule) in builtin::SINGLE_FAULTS {
        if let Some((score, _)) = args
            .error
            .as_ref()
            .and_then(|error| builtin::explains(std::slice::from_ref(symptom), error))
        {
            found.push((
                Reverse(score),
                [
                    "(a rule)".into(),
                    symptom.to_string(),
                    format!("--rule '{rule}'"),
                ],
            ));
        }
    }
    if found.is_empty() {
        complain("no profile or rule is known to produce that; try a shorter part of it");
        return Ok(FINDING);
    }
    found.sort_by_key(|entry| entry.0);
    let header = ["NAME", "CLIENTS PRINT", "WHAT HAPPENS"].map(String::from);
    print(table(
        &[header]
            .into_iter()
            .chain(found.into_iter().map(|entry| entry.1))
            .collect::<Vec<_>>(),
    ))
}
