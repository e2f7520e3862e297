//! `kubefault shrink`.

use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::progress::Bar;
use super::terminal::{complain, print};
use super::trials::{self, TrialArgs};
use super::{CommandResult, FINDING, INTERRUPTED, options};
use crate::base::file;
use crate::base::text::{count, printable};
use crate::journal::{self, Journal};
use crate::run;
use crate::search::examiner;
use crate::search::shrink::{self, Shrink, Shrunk};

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

pub fn shrink(args: Args) -> CommandResult {
    file::may_replace(
        &args.output,
        shrink::MARK.as_bytes(),
        "not a result of shrink",
    )?;
    file::create_dir(args.output.parent().unwrap_or(".".as_ref()))?;
    shrink::check_writable(&args.output)?;
    let journal = Journal::read(&args.recorded)?;
    if journal.epochs.len() > 1 {
        check_journal_beside(&args.output, &args.recorded)?;
    }
    let mut spec = args.trials.into_spec(args.proxy.into())?;
    run::adopt_settings(&mut spec.run, &journal)?;
    let runner = trials::runner(&spec)?;
    let result = Shrink {
        journal: &journal,
        spec: &spec,
        trials: &*runner,
        progress: &Bar::of_runs(),
        output: &args.output,
        fails_with: args.fails_with,
        tries: args.tries,
        confirmations: args.confirm,
    }
    .run();
    match result {
        Ok(shrunk) => print_result(&shrunk, &journal, &args.output, args.confirm),
        Err(
            shrink::Error::Interrupted(_)
            | shrink::Error::References(examiner::Error::Interrupted(_)),
        ) => Ok(INTERRUPTED),
        Err(error) => {
            if let shrink::Error::References(cause) = &error {
                trials::show_last_lines(cause);
            }
            Err(error.into())
        }
    }
}

/// The result for a journal that has switches may be a journal too.
fn check_journal_beside(output: &Path, recorded: &Path) -> Result<(), file::Error> {
    let beside = shrink::journal_beside(output);
    file::may_replace(&beside, journal::MARK, "not a journal")?;
    if file::same(&beside, recorded) {
        return Err(file::Error::WouldOverwrite(
            beside,
            "the journal being shrunk",
        ));
    }
    Ok(())
}

fn print_result(
    shrunk: &Shrunk,
    journal: &Journal,
    output: &Path,
    confirmations: usize,
) -> CommandResult {
    print(format!(
        "Shrunk {} to {} in {}: {}\n",
        count(journal.firings.len(), "firing"),
        shrunk.firings,
        count(shrunk.runs, "run"),
        printable(&output.to_string_lossy())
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
