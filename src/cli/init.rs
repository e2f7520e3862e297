//! `kubefault init`.

use std::path::Path;

use super::terminal::{complain, print, say, warn};
use super::{CommandResult, INTERRUPTED, explore, outputs, trials};
use crate::base::text::{self, count, printable};
use crate::base::{file, invocation};
use crate::project::init::{self, Guess};
use crate::project::{KNOWN_FILE, Project, RESULTS_FOLDER, Request, SEARCH_FILE};
use crate::search::examiner::{self, Examiner};
use crate::search::explore::Error;

type Failure = Box<dyn std::error::Error>;

enum Attempt {
    Works,
    Fails(String),
    Interrupted,
}

pub fn init() -> CommandResult {
    let root = Path::new(".");
    let mut first_failure = None;
    for guess in init::guesses(root)? {
        say("Guessing that:");
        for sentence in &guess.sentences {
            say(&format!("  {}", printable(sentence)));
        }
        match attempt(&guess, first_failure.is_none())? {
            Attempt::Works => return finish(root, &guess),
            Attempt::Interrupted => return Ok(INTERRUPTED),
            Attempt::Fails(reason) => {
                complain(&format!("that does not work: {reason}"));
                first_failure.get_or_insert(guess);
            }
        }
    }
    if let Some(guess) = first_failure {
        say(&format!("To mend it by hand, begin {SEARCH_FILE} with:"));
        for line in guess.text.lines().filter(|line| !line.starts_with('#')) {
            say(&format!("  {}", printable(line)));
        }
    }
    Err("no run worked, so nothing was written".into())
}

/// What is tried is the very text that would be written.
fn attempt(guess: &Guess, keeps_log: bool) -> Result<Attempt, Failure> {
    let project = Project::of_text(&guess.text, explore::file_options())?;
    let (spec, _) = explore::Args::of(&project, &Request::default())?.into_runs(false)?;
    say("Trying one run, with no faults.");
    let cause = match Examiner::try_once(&*trials::runner(&spec)?, &spec) {
        Ok(examiner) if examiner.references().is_idle_controller() => {
            Error::IdleController.to_string()
        }
        Ok(examiner) => {
            describe(&examiner);
            return Ok(Attempt::Works);
        }
        Err(examiner::Error::Interrupted(_)) => return Ok(Attempt::Interrupted),
        Err(cause) => {
            trials::show_last_lines(&cause);
            if let Some(run) = cause.failed_run().filter(|_| keeps_log) {
                let log = outputs::results_folder()?.join("init.log");
                file::write(&log, &run.output)?;
                complain(&format!("its output is in {RESULTS_FOLDER}/init.log"));
            }
            cause.to_string()
        }
    };
    Ok(Attempt::Fails(match &guess.stub {
        Some(path) => format!(
            "{}; fill in its `spec`, and run init again. The run said: {cause}",
            is_stub(path)
        ),
        None => cause,
    }))
}

fn describe(examiner: &Examiner) {
    for evidence in &examiner.references().runs {
        let run = &evidence.run;
        let mut line = format!(
            "It works: {} in {}",
            count(run.journal.requests.len(), "request"),
            text::seconds(run.seconds)
        );
        if examiner.references().is_controller {
            let steps = run.observation.iter().flat_map(|it| &it.checkpoints);
            line += &format!(
                ", over the steps {}",
                Vec::from_iter(steps.map(|it| it.step.as_str())).join(", ")
            );
        }
        say(&printable(&(line + ".")));
    }
    warn(&examiner.standard().doubts());
}

fn finish(root: &Path, guess: &Guess) -> CommandResult {
    if let Some(path) = &guess.stub {
        warn(&[format!(
            "{}, so a search may reach little of the controller",
            is_stub(path)
        )]);
    }
    init::write(root, guess)?;
    let program = invocation::name();
    print(format!(
        "Wrote {SEARCH_FILE}. Commit it with {KNOWN_FILE}, and run `{program} explore`.\n"
    ))
}

fn is_stub(path: &Path) -> String {
    format!("{} is only a stub, with an empty `spec`", path.display())
}
