//! `kubefault report`.

use std::path::{Path, PathBuf};

use super::terminal::{fail_on, print, print_json};
use super::{CommandResult, FINDING, outputs};
use crate::base::file;
use crate::journal::Journal;
use crate::oracle::Ignore;
use crate::report::{Report, html, junit, text};
use crate::results::{self, Exploration};
use crate::search::explore::rejudge;

/// What stands near the start of every page and every JUnit file of ours, and of nobody else's.
const PAGE_MARKS: &[&str] = &["<title>kubefault run report<", results::html::MARK];
const JUNIT_MARKS: &[&str] = &["<testsuites name=\"kubefault\""];

#[derive(clap::Args)]
pub struct Args {
    /// One journal, or the output directories of explore's shards
    #[arg(required = true, value_name = "JOURNAL|DIR")]
    inputs: Vec<PathBuf>,
    /// Judge a search again, with these objects or fields left out of the comparison (repeatable)
    #[arg(long, value_name = "KIND[/NAME][:PATH]")]
    ignore: Vec<Ignore>,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write a search's findings as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Exit 1 if nothing was tested, an `expect` did not hold, or the record was cut short
    #[arg(long)]
    strict: bool,
}

pub fn report(args: &Args) -> CommandResult {
    if let Some(path) = &args.html {
        file::may_replace_if_marked(path, PAGE_MARKS, "not a page that kubefault wrote")?;
    }
    if let Some(path) = &args.junit {
        file::may_replace_if_marked(path, JUNIT_MARKS, "not a report that kubefault wrote")?;
    }
    if let Some(path) = &args.summary {
        outputs::may_replace_summary(path)?;
    }
    match args.inputs.as_slice() {
        [path] if !Exploration::is_at(path) => report_journal(path, args),
        _ => report_exploration(args),
    }
}

fn report_journal(path: &Path, args: &Args) -> CommandResult {
    if !args.ignore.is_empty() {
        return Err("--ignore judges a search again, and a journal holds no state of the cluster; give the folder that explore wrote".into());
    }
    if args.summary.is_some() {
        return Err(
            "--summary lists findings, and a journal has none; give the folder that explore wrote"
                .into(),
        );
    }
    let report = match &args.html {
        // Only the page needs all the traffic in memory.
        Some(page) => {
            let journal = Journal::read(path)?;
            let report = Report::of(&journal);
            file::write(page, html::of_run(&report, &journal))?;
            report
        }
        None => Report::read(path)?,
    };
    if let Some(path) = &args.junit {
        file::write(path, junit::of_run(&report, args.strict))?;
    }
    if args.json {
        print_json(&report)?;
    } else {
        print(text::full(&report))?;
    }
    if args.strict {
        return Ok(fail_on(&report.strict_failures()));
    }
    Ok(0)
}

fn report_exploration(args: &Args) -> CommandResult {
    for path in &args.inputs {
        if path.exists() && !Exploration::is_at(path) {
            let path = path.display();
            return Err(format!(
                "{path} is not a result of explore; journals are reported one at a time"
            )
            .into());
        }
    }
    let mut results = Exploration::merge(&args.inputs)?;
    rejudge(&mut results, &args.ignore)?;
    if let Some(path) = &args.html {
        outputs::write_page(path, &results)?;
    }
    if let Some(path) = &args.summary {
        file::write(path, results::summary::of_exploration(&results))?;
    }
    if let Some(path) = &args.junit {
        file::write(path, results::junit::of_exploration(&results))?;
    }
    if args.json {
        print_json(&results)?;
    } else {
        print(results.to_text())?;
    }
    let mut status = 0;
    if args.strict {
        status = fail_on(&results.strict_failures());
    }
    if results.has_new_findings() || results.missing_shards().is_some() {
        status = FINDING;
    }
    Ok(status)
}
