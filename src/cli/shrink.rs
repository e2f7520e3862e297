//! `kubefault shrink`.

use std::path::PathBuf;

use regex_lite::Regex;

use super::progress::Bar;
use super::terminal::{complain, print};
use super::trials::TrialArgs;
use super::{FINDING, INTERRUPTED, Outcome, options};
use crate::base::file;
use crate::base::text::{count, printable};
use crate::instance::Settings;
use crate::journal::{self, Journal};
use crate::run;
use crate::search::shrink::{self, Shrink};
use crate::search::trial;

#[derive(clap::Args)]
pub struct Args {
    /// The journal of a run that failed
    #[arg(value_name = "JOURNAL")]
    recorded: PathBuf,
    /// Where to write the profile
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// A failure counts only if the command's output matches this
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    fails_with: Option<Regex>,
    /// For a flaky command: runs of a candidate before it counts as passing
    #[arg(long, value_name = "N", default_value = "1", value_parser = options::positive)]
    tries: usize,
    /// Runs of the result, to see how often it reproduces
    #[arg(long, value_name = "N", default_value = "5", value_parser = options::positive)]
    confirm: usize,
    #[command(flatten)]
    trials: TrialArgs,
    #[command(flatten)]
    proxy: options::ProxyOptions,
}

pub fn shrink(args: Args) -> Outcome {
    let mut settings = Settings::from(args.proxy);
    let journal = Journal::read(&args.recorded)?;
    file::may_replace(
        &args.output,
        shrink::MARK.as_bytes(),
        "not a result of shrink",
    )?;
    if journal.epochs.len() > 1 {
        let beside = shrink::journal_beside(&args.output);
        file::may_replace(&beside, journal::MARK, "not a journal")?;
        if file::same(&beside, &args.recorded) {
            return Err(file::Error::WouldOverwrite(beside, "the journal being shrunk").into());
        }
    }
    file::create_dir(args.output.parent().unwrap_or(".".as_ref()))?;
    run::adopt_settings(&mut settings, &journal)?;
    let runner = args.trials.into_runner(&settings)?;
    let (output, fails_with, tries, confirmations) =
        (&args.output, args.fails_with, args.tries, args.confirm);
    let shrunk = Shrink {
        journal: &journal,
        runner: &runner,
        progress: &Bar::new(),
        output,
        fails_with,
        tries,
        confirmations,
    }
    .run();
    let shrunk = match shrunk {
        Err(shrink::Error::Trial(trial::Error::Interrupted)) => return Ok(INTERRUPTED),
        shrunk => shrunk?,
    };
    let (from, path) = (
        count(journal.firings.len(), "firing"),
        output.to_string_lossy(),
    );
    print(format!(
        "Shrunk {from} to {} in {}: {}\n",
        shrunk.firings,
        count(shrunk.runs, "run"),
        printable(&path)
    ))?;
    let Some(reproduced) = shrunk.reproduced else {
        complain("interrupted; the profile holds the smallest failing set so far");
        return Ok(INTERRUPTED);
    };
    let how = printable(&shrunk.repeat);
    print(format!(
        "It reproduced {reproduced} of {confirmations} times with:\n  {how}\n"
    ))?;
    Ok(if reproduced == 0 { FINDING } else { 0 })
}
