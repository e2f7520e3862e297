//! `kubefault explore`.

use std::path::PathBuf;

use clap::ValueEnum;

use super::progress::Bar;
use super::shrink::interruptible;
use super::terminal::{complain, print};
use super::{FINDING, INTERRUPTED, Outcome, options};
use crate::base::text::count;
use crate::base::{file, text};
use crate::instance::Settings;
use crate::profile::{Profile, Recipe, Rule};
use crate::search::explore::{Budget, Explore};
use crate::search::plan::{self, Candidate, Probe};
use crate::search::trial::{Error, Faults};

const MAX_SEEDS: u64 = 100_000;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the results, and a profile, journal and log for each finding
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Try only these, separated by commas [default: all]
    #[arg(
        long = "faults",
        value_name = "LIST",
        value_enum,
        value_delimiter = ',',
        ignore_case = true,
        conflicts_with = "seeds"
    )]
    probes: Vec<Probe>,
    /// With -p or --rule: try this many seeds instead, until one fails
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_SEEDS))]
    seeds: Option<u64>,
    /// Stop after this many trials, or this long: 50 or 10m
    #[arg(long, value_name = "N|D", value_parser = budget)]
    budget: Option<Budget>,
    /// Trials at a time; each has its own $KUBEFAULT_TRIAL to keep its objects apart
    #[arg(short, long, value_name = "N", default_value = "1", value_parser = options::positive)]
    jobs: usize,
    /// Do only share I of N, counted from 0 or from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: (u64, u64),
    #[command(flatten)]
    trials: options::Trials,
    #[command(flatten)]
    faults: options::Faults,
    #[command(flatten)]
    proxy: options::ProxyOptions,
}

pub fn explore(args: Args) -> Outcome {
    let settings = Settings::from(args.proxy);
    let recipe = Recipe::from(args.faults);
    let profile = recipe.compose(settings.mode)?;
    if args.seeds.is_some() == profile.rules.is_empty() {
        return Err(
            "to hunt for a failing seed, give both --seeds N and a profile; to try single faults, give neither".into(),
        );
    }
    file::create_dir(&args.output)?;
    let (runner, progress) = (
        interruptible(args.trials.into_runner(&settings)?)?,
        Bar::new(),
    );
    progress.note("running the command with no faults");
    let (baseline, limit) = match runner.baseline(Faults::None) {
        Err(Error::Interrupted) => return Ok(INTERRUPTED),
        baseline => baseline?,
    };
    let learnt = &baseline.journal;
    if learnt.connections.is_empty() {
        return Err(
            "the command made no connection through the proxy; it must find its cluster through $KUBECONFIG".into()
        );
    }
    progress.note(&format!(
        "no faults: passed, with {} on {}",
        count(learnt.requests.len(), "request"),
        count(learnt.connections.len(), "connection")
    ));
    let candidates: Vec<_> = match args.seeds {
        Some(seeds) => (0..seeds)
            .map(|offset| {
                seeded(
                    &profile,
                    &recipe,
                    recipe.seed.unwrap_or(1).wrapping_add(offset),
                )
            })
            .collect(),
        None => plan::candidates(
            learnt,
            if args.probes.is_empty() {
                Probe::value_variants()
            } else {
                &args.probes
            },
        ),
    };
    if candidates.is_empty() {
        return Err(
            "the command does nothing that those faults apply to; leave out --faults".into(),
        );
    }
    match runner.check_repeatable(candidates.len() + 1, limit) {
        Err(Error::Interrupted) => return Ok(INTERRUPTED),
        checked => checked?,
    }
    let search = Explore {
        runner: &runner,
        progress: &progress,
        output: &args.output,
        jobs: args.jobs,
        budget: args.budget,
        shard: args.shard,
        stop_at_first: args.seeds.is_some(),
    };
    let (results, failure) = search.run(candidates, limit);
    drop(progress);
    print(results.to_text())?;
    match failure {
        Some(Error::Interrupted) => {
            complain(&format!(
                "interrupted; what was found is in {}",
                args.output.display()
            ));
            Ok(INTERRUPTED)
        }
        Some(cause) => Err(cause.into()),
        None => Ok(if results.has_findings() { FINDING } else { 0 }),
    }
}

fn seeded(profile: &Profile, recipe: &Recipe, seed: u64) -> Candidate {
    let rules = profile.rules.iter().map(Rule::to_value).collect();
    Candidate {
        name: format!("seed-{seed}"),
        fault: recipe.label(),
        target: format!("seed {seed}"),
        seed: Some(seed),
        rules,
    }
}

fn budget(given: &str) -> Result<Budget, String> {
    given
        .parse()
        .map(Budget::Trials)
        .or_else(|_| text::parse_duration(given).map(Budget::Time))
}

fn shard(given: &str) -> Result<(u64, u64), &'static str> {
    let parsed = given
        .split_once('/')
        .and_then(|(index, shards)| index.parse().ok().zip(shards.parse().ok()));
    parsed
        .filter(|(index, shards)| index <= shards && *shards > 0)
        .ok_or("write I/N with I at most N, such as 2/4")
}
