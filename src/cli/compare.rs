//! `run --compare` and `replay --compare`: a finding's regression test.

use std::num::NonZeroUsize;

use super::terminal::{complain, print, say, warn};
use super::{CommandResult, INTERRUPTED, trials};
use crate::base::file;
use crate::base::text::{count, printable};
use crate::course::Course;
use crate::journal::{self, Journal};
use crate::results::TrialOutcome;
use crate::run::{self, Cluster, FaultSource, RunOutcome, RunSpec, status};
use crate::search::compare::{self, Comparison, Error};
use crate::search::examiner;
use crate::search::plan::is_under_way;
use crate::search::spec::SearchSpec;
use crate::search::trial::Faults;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Comparing")]
pub struct CompareArgs {
    /// Make runs with no faults first, and exit 123 if the run with faults ends differently, or meets none
    #[arg(long)]
    pub compare: bool,
    /// Make this many runs with faults, fail if any goes wrong, and say how many did
    #[arg(long, value_name = "N", default_value = "1", requires = "compare")]
    runs: NonZeroUsize,
    /// A shell command to run before each of those runs, with no faults
    #[arg(long, value_name = "CMD", requires = "compare")]
    before: Option<String>,
    /// A shell command that must pass after each of them, with no faults
    #[arg(long, value_name = "CMD", requires = "compare")]
    check: Option<String>,
}

pub fn compare(mut spec: RunSpec, args: CompareArgs, quiet: bool) -> CommandResult {
    if let Cluster::Envtest = spec.cluster {
        return Err(
            "--compare cannot see a suite's cluster; under --envtest the tests are the judge"
                .into(),
        );
    }
    if spec.workload.observe().is_none() {
        return Err("--compare needs a cluster that it can reset; add --sandbox".into());
    }
    let journal = spec.proxy.journal.take();
    if let Some(path) = &journal {
        file::may_replace(path, journal::MARK, "not a journal")?;
    }
    // The faults are loaded now, so that a mistake in them does not wait for the reference runs.
    let mut warnings = Vec::new();
    let mut recording = None;
    let profile = match &spec.faults.clone() {
        FaultSource::Recipe(recipe) => {
            let profile = recipe.compose(spec.proxy.mode)?;
            // A regression test that no longer meets its fault must not pass for ever.
            spec.must_fire |= !profile.rules.is_empty();
            warnings.clone_from(&profile.warnings);
            profile
        }
        FaultSource::Replay(path) => {
            if journal
                .as_ref()
                .is_some_and(|output| file::same(output, path))
            {
                let what = "the journal being replayed";
                return Err(file::Error::WouldOverwrite(path.clone(), what).into());
            }
            let recorded = Journal::read(path)?;
            run::adopt_settings(&mut spec, &recorded)?;
            recording.insert(recorded).epochs[0].profile.clone()
        }
    };
    if spec.workload.controller().is_none() {
        profile.check_needs_no_scenario()?;
    }
    let course = profile.steps.as_ref().map(Course::read).transpose()?;
    let none = match &course {
        Some(course) if course.has_own_references(!profile.rules.is_empty()) => {
            Faults::none_on(course)
        }
        _ => Faults::None,
    };
    warn(&warnings);
    // These are about the run with faults, and would fail every reference run.
    let must_fire = std::mem::take(&mut spec.must_fire);
    let strict = std::mem::take(&mut spec.strict);

    let spec = SearchSpec {
        run: spec,
        before: args.before,
        check: args.check,
    };
    let comparison = match compare::run(&*trials::runner(&spec)?, &spec, &none, args.runs) {
        Ok(comparison) => comparison,
        Err(Error::Examiner(examiner::Error::Interrupted(_))) => return Ok(INTERRUPTED),
        Err(cause) => {
            if let Error::Examiner(cause) = &cause {
                trials::show_last_lines(cause);
            }
            return Err(cause.into());
        }
    };
    let run = &comparison.evidence.run;
    if let Some(path) = &journal {
        file::write(path, run.journal.text())?;
    }
    print(comparison.evidence.log())?;

    let plain = RunOutcome::of(run.end, &run.journal, recording.as_ref(), strict);
    if !quiet {
        say(&format!("kubefault: {}", plain.summary));
    }
    warn(&plain.warnings);
    present(&comparison, course.as_ref(), quiet);
    if args.runs.get() > 1 {
        present_count(&comparison, args.runs, quiet);
    }

    let mut unmet = plain.unmet;
    if must_fire && comparison.firings() == 0 {
        unmet.push("no fault fired, so nothing was tested".into());
    }
    if course
        .as_ref()
        .is_some_and(|it| !is_under_way(it, &run.journal))
        && profile.rules.is_empty()
    {
        unmet.push(
            "the edit is refused, or the run did not come to it, so nothing was tested".into(),
        );
    }
    if strict {
        unmet.extend(warnings);
    }
    for sentence in &unmet {
        if !comparison.judgement.detail.contains(sentence) {
            complain(sentence);
        }
    }
    let outcome = comparison.judgement.outcome;
    if outcome == TrialOutcome::Hung {
        return Ok(status::TIMED_OUT);
    }
    if outcome.is_finding() || !unmet.is_empty() {
        return Ok(status::DID_NOT_HOLD);
    }
    Ok(0)
}

fn present(comparison: &Comparison, course: Option<&Course>, quiet: bool) {
    let judgement = &comparison.judgement;
    let course = course.filter(|_| comparison.firings() == 0);
    let fired = match course {
        Some(course) => printable(&course.cause()).into_owned(),
        None => count(comparison.firings(), "fault"),
    };
    if !quiet {
        for sentence in &comparison.doubts {
            complain(&format!("flaky: {sentence}"));
        }
    }
    if judgement.outcome.is_finding() {
        complain(&format!(
            "{}: after {fired}, {}",
            judgement.outcome.word(),
            judgement.detail
        ));
        for difference in &judgement.differences {
            if !judgement.detail.contains(&difference.sentence) {
                say(&format!("  {}", printable(&difference.sentence)));
            }
        }
    } else if !quiet && judgement.outcome == TrialOutcome::Healed {
        complain(&format!(
            "healed: after {fired} the command failed, and running it again got there"
        ));
    } else if !quiet && course.is_some() {
        complain(&format!("after {fired}, nothing goes wrong"));
    } else if !quiet && comparison.firings() > 0 {
        complain(&format!(
            "{fired} fired, and the cluster ended as it does with none"
        ));
    }
}

fn present_count(comparison: &Comparison, runs: NonZeroUsize, quiet: bool) {
    if comparison.judgement.outcome.is_finding() {
        for detail in &comparison.unlike {
            complain(&format!("one run went wrong in another way: {detail}"));
        }
        let alike = comparison.alike;
        complain(&format!("{alike} of {runs} runs went wrong in this way"));
    } else if !quiet {
        complain(&format!("0 of {runs} runs went wrong"));
    }
}
