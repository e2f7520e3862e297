//! `kubefault report`.

use std::path::{Path, PathBuf};

use super::terminal::print;
use super::{FINDING, Outcome};
use crate::base::file;
use crate::journal::Journal;
use crate::report::exploration::Exploration;
use crate::report::{Report, html, junit, text};

#[derive(clap::Args)]
pub struct Args {
    /// One journal, or the output directories of explore's shards
    #[arg(required = true, value_name = "JOURNAL|DIR")]
    inputs: Vec<PathBuf>,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub fn report(args: &Args) -> Outcome {
    args.html
        .iter()
        .try_for_each(|path| file::may_replace(path, b"<!doctype html>", "not a report"))?;
    args.junit
        .iter()
        .try_for_each(|path| file::may_replace(path, b"<?xml", "not a report"))?;
    let write = |path: &Option<PathBuf>, render: &dyn Fn() -> String| {
        path.as_deref()
            .map_or(Ok(()), |path: &Path| file::write(path, render()))
    };
    match args.inputs.as_slice() {
        [path] if !Exploration::is_at(path) => {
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
            write(&args.junit, &|| junit::of_run(&report, false))?;
            print(if args.json {
                serde_json::to_string_pretty(&report)? + "\n"
            } else {
                text::full(&report)
            })
        }
        paths => {
            if let Some(stray) = paths
                .iter()
                .find(|path| path.exists() && !Exploration::is_at(path))
            {
                return Err(format!(
                    "{} is not a result of explore; journals are reported one at a time",
                    stray.display()
                )
                .into());
            }
            let results = Exploration::merge(paths)?;
            if let Some(page) = &args.html {
                file::write(page, html::of_exploration(&results, page))?;
            }
            write(&args.junit, &|| junit::of_exploration(&results))?;
            print(if args.json {
                serde_json::to_string_pretty(&results)? + "\n"
            } else {
                results.to_text()
            })?;
            Ok(
                if results.has_findings() || results.missing_shards().is_some() {
                    FINDING
                } else {
                    0
                },
            )
        }
    }
}
