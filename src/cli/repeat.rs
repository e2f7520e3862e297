//! `kubefault repeat`.

use std::num::NonZeroUsize;

use super::pause::Prompter;
use super::terminal::{complain, print, say};
use super::{CommandResult, INTERRUPTED, explore, trials};
use crate::base::text::{count, printable};
use crate::project::{Project, Request, cache};
use crate::results::story;
use crate::run::{TimeLimit, status};
use crate::search::examiner;
use crate::search::repeat::{Answer, Repeat, RepeatedRun};

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding of the last search or of a known one, or its first digits
    id: String,
    /// Wait for Enter before the fault's step and at the difference, with the sandbox up and no time limit
    #[arg(long)]
    pause: bool,
    /// Make this many runs, and say in how many the finding shows
    #[arg(long, value_name = "N", default_value = "1", conflicts_with = "pause")]
    runs: NonZeroUsize,
}

pub fn repeat(args: &Args) -> CommandResult {
    let project = Project::enter(explore::file_options(), &mut Request::default(), complain)?;
    let found = project.locate(&args.id)?;
    let arguments = explore::Args::of(&project, &found.request)?;
    let (mut spec, background) = arguments.into_runs(found.trial.seed.is_some())?;
    if args.pause {
        if !spec.in_sandbox() {
            return Err("--pause needs a search that has a sandbox".into());
        }
        spec.run.limit = spec
            .run
            .limit
            .filter(|limit| matches!(limit, TimeLimit::For(_)));
    }
    let runner = trials::runner(&spec)?;
    let prompter = args.pause.then(Prompter::start).transpose()?;
    let repeat = Repeat {
        spec: &spec,
        trials: &*runner,
        id: &found.id,
        trial: &found.trial,
        background: &background,
        known: &project.known(&found.request)?.findings,
        memory: cache::memory(&found.request),
        pause_socket: prompter.as_ref().map(Prompter::socket),
        runs: args.runs,
        notify: &complain,
    };
    match repeat.run() {
        Ok(repeated) => {
            let outcome = present(&found.id, &repeated.foremost);
            if args.runs.get() > 1 {
                let (id, shown) = (&found.id, repeated.shown);
                complain(&format!(
                    "{id} {}",
                    tally(shown, repeated.inconclusive, args.runs.get())
                ));
            }
            outcome
        }
        Err(examiner::Error::Interrupted(_)) => Ok(INTERRUPTED),
        Err(cause) => {
            trials::show_last_lines(&cause);
            Err(cause.into())
        }
    }
}

/// A run that could not be judged says nothing about how often the finding shows.
fn tally(shown: usize, inconclusive: usize, runs: usize) -> String {
    let judged = count(runs - inconclusive, "run");
    match inconclusive {
        0 => format!("showed in {shown} of {judged}"),
        _ => format!("showed in {shown} of {judged}, and {inconclusive} more could not be judged"),
    }
}

fn present(id: &str, repeated: &RepeatedRun) -> CommandResult {
    let judgement = &repeated.judgement;
    if let Some(evidence) = &repeated.evidence
        && repeated.answer != Answer::Gone
    {
        print(evidence.log())?;
    }
    let what = format!("{}: {}", judgement.outcome.word(), judgement.detail);
    match repeated.answer {
        Answer::Inconclusive => return Err(format!("inconclusive: {}", judgement.detail).into()),
        Answer::Gone => {
            complain(&format!(
                "{id} has gone: its fault fired, and it did not show"
            ));
            return Ok(0);
        }
        Answer::DidNotFire => {
            complain(&format!(
                "the fault of {id} did not fire, so nothing was tested; if the command no longer makes that request, search again"
            ));
            return Ok(status::DID_NOT_HOLD);
        }
        Answer::StillThere => complain(&format!("{id} is still there, {what}")),
        Answer::Otherwise => complain(&format!(
            "{id} did not show, but its fault now does other harm, {what}"
        )),
    }
    let mut names = Vec::new();
    for difference in &judgement.differences {
        names.extend(difference.objects.iter().map(|object| object.name.clone()));
        if !judgement.detail.contains(&difference.sentence) {
            say(&format!("  {}", printable(&difference.sentence)));
        }
    }
    for line in repeated
        .evidence
        .iter()
        .flat_map(|it| story::tell(&it.run.journal, &names))
    {
        say(&format!("  {}", printable(&line.to_string())));
    }
    Ok(status::DID_NOT_HOLD)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_that_could_not_be_judged_do_not_count_against_a_finding() {
        assert_eq!(tally(9, 0, 10), "showed in 9 of 10 runs");
        let half = "showed in 5 of 5 runs, and 5 more could not be judged";
        assert_eq!(tally(5, 5, 10), half);
    }
}
