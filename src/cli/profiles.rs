//! `kubefault profiles`.

use std::io::{self, Read};
use std::path::Path;

use super::terminal::{complain, print};
use super::{CommandResult, FINDING};
use crate::base::text::{shell_line, table};
use crate::base::{invocation, yaml};
use crate::profile::lookup::{self, Basis, Catalogue, Certainty, Explanation, Reproduction};
use crate::profile::{self, Profile, builtin};

/// `--for -` may be given a whole CI log.
const MAX_INPUT_MIB: u64 = 64;
const COLUMNS: [&str; 3] = ["NAME", "CLIENTS PRINT", "WHAT HAPPENS"];

#[derive(clap::Args)]
pub struct Args {
    /// Print this one as YAML, to copy and change
    name: Option<String>,
    /// Find what produces this error, log or traceback; `-` reads it from standard input
    #[arg(
        long = "for",
        value_name = "TEXT",
        conflicts_with = "name",
        allow_hyphen_values = true
    )]
    error: Option<String>,
}

pub fn profiles(args: Args) -> CommandResult {
    if let Some(name) = args.name {
        return show(&name);
    }
    match args.error.as_deref() {
        None => print(listing()?),
        Some("-") => explain(&read_input()?),
        Some(error) => explain(error),
    }
}

fn show(name: &str) -> CommandResult {
    let found = builtin::find(name);
    if found.is_err() && Path::new(name).is_file() {
        let program = invocation::name();
        let file = shell_line([name]);
        let advice = format!("to check it, run `{program} check {file}`");
        return Err(
            format!("{file} is a file, and this prints only built-in profiles; {advice}").into(),
        );
    }
    print(found?)
}

/// One table, so that the columns line up, with a heading above each group's rows.
fn listing() -> Result<String, profile::Error> {
    let mut rows = vec![COLUMNS.map(String::from)];
    for (name, _) in builtin::all() {
        let profile = Profile::load(name, None)?;
        let symptom = profile.symptoms.first().cloned().unwrap_or_default();
        rows.push([name.into(), symptom, profile.description]);
    }
    let table = table(&rows);
    let mut lines = table.split_inclusive('\n');
    let mut listing = String::new();
    listing.extend(lines.next());
    for group in builtin::GROUPS {
        listing.push_str(&format!("\n# {}\n", group.title));
        listing.extend(lines.by_ref().take(group.profiles.len()));
    }
    Ok(listing)
}

fn explain(error: &str) -> CommandResult {
    let catalogue = Catalogue::load()?;
    let diagnosis = lookup::diagnose(&catalogue, error);
    if diagnosis.explanations.is_empty() {
        complain(
            "no profile or rule is known to produce that; if the error has more lines, paste them all",
        );
        return Ok(FINDING);
    }

    let mut faults = Vec::new();
    for explanation in &diagnosis.explanations {
        match &explanation.cause.reproduction {
            Reproduction::Beyond { nearest_rule } => {
                explain_beyond(explanation, nearest_rule.as_deref());
            }
            Reproduction::BuiltIn { flags } => {
                let name = &explanation.cause.name;
                let command = run_command(flags, &format!("-p {name}"), explanation);
                faults.push(OfferedFault::new(name, command, explanation));
            }
            Reproduction::Rule { rule, flags } => {
                let command = run_command(flags, &rule_flag(rule), explanation);
                faults.push(OfferedFault::new("(a rule)", command, explanation));
            }
        }
    }
    if faults.is_empty() {
        return Ok(FINDING);
    }
    match diagnosis.certainty {
        Certainty::Named => {}
        Certainty::Guessed => complain(
            "that does not name its cause, so this is a guess; if the error has more lines, paste them all",
        ),
        Certainty::Fragment => complain("that is not a whole error; these errors contain it"),
    }
    print(offer(faults))
}

fn explain_beyond(explanation: &Explanation, nearest_rule: Option<&str>) {
    let phrase = explanation.phrase.trim_end_matches(['…', ' ']);
    let what = &explanation.cause.what;
    complain(&format!("`{phrase}` is beyond a proxy. {what}"));
    if let Some(rule) = nearest_rule {
        let command = run_command(&[], &rule_flag(rule), explanation);
        complain(&format!("the nearest that it can do is: {command}"));
    }
}

/// A fault's row in the table, and its line among the commands below that.
struct OfferedFault {
    row: [String; 3],
    command: String,
}

impl OfferedFault {
    fn new(name: &str, command: String, explanation: &Explanation) -> Self {
        let command = match explanation.basis {
            Basis::Measured(clients) => {
                let clients: Vec<&str> = clients.iter().map(String::as_str).collect();
                format!("{command}  # measured with {}", clients.join(", "))
            }
            Basis::Listed => command,
            Basis::Upstream(program) => {
                format!("{command}  # not measured; the wording comes from {program}")
            }
        };
        let phrase = explanation.phrase.trim_start_matches([':', ' ']);
        Self {
            row: [name, phrase, &explanation.cause.what].map(String::from),
            command,
        }
    }
}

fn offer(faults: Vec<OfferedFault>) -> String {
    let mut rows = vec![COLUMNS.map(String::from)];
    let mut commands = String::new();
    let heading = match faults.len() {
        1 => "To try it",
        _ => "To try them, in the same order",
    };
    for fault in faults {
        rows.push(fault.row);
        commands.push_str(&format!("  {}\n", fault.command));
    }
    format!("{}\n{heading}:\n{commands}", table(&rows))
}

fn run_command(flags: &[String], fault: &str, explanation: &Explanation) -> String {
    let command = if explanation.cause.takes_two_runs {
        "sh -c 'COMMAND; COMMAND'"
    } else {
        "COMMAND"
    };
    let mut words = vec![invocation::name(), "run"];
    words.extend(flags.iter().map(String::as_str));
    words.extend([fault, "--", command]);
    words.join(" ")
}

/// The catalogue's rules hold no single quote, so that this is all the quoting that they need.
fn rule_flag(rule: &str) -> String {
    format!("--rule '{rule}'")
}

fn read_input() -> io::Result<String> {
    let limit = MAX_INPUT_MIB << 20;
    let mut pasted = Vec::new();
    io::stdin().take(limit + 1).read_to_end(&mut pasted)?;
    // The error that matters is most often at the end, so an answer from the start would mislead.
    if pasted.len() as u64 > limit {
        return Err(io::Error::other(format!(
            "the log is over the size limit of {MAX_INPUT_MIB} MiB; pipe it through `tail`"
        )));
    }
    // PowerShell saves a log as UTF-16, and any log may hold bytes that are not text.
    match yaml::decode(&pasted) {
        Ok(text) => Ok(text),
        Err(_) => Ok(String::from_utf8_lossy(&pasted).into()),
    }
}
