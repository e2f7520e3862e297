//! `kubefault explore`.

use std::path::PathBuf;

use clap::builder::PossibleValue;
use clap::{ArgMatches, FromArgMatches};

use super::progress::Bar;
use super::terminal::{complain, fail_on, print, warn};
use super::trials::{self, TrialArgs};
use super::{CommandResult, FINDING, INTERRUPTED, options, outputs};
use crate::base::file;
use crate::base::text::{self, count, printable, table};
use crate::course::{GivenValue, Wishes};
use crate::profile::{Match, Profile, Recipe};
use crate::project::{Options, Project, Request, cache};
use crate::results::{Origin, summary};
use crate::run::RunSpec;
use crate::search::explore::{
    self, Background, DryRun, Error, Explore, Jobs, PlanSource, ResultsFolder, SearchBudget,
};
use crate::search::plan::{Choice, SearchPlan, Shard, TrialKind};
use crate::search::spec::SearchSpec;

const MAX_SEEDS: u64 = 100_000;
/// With no seed anywhere, a search uses this one, so that it can be repeated.
const FIRST_SEED: u64 = 1;

#[derive(clap::Args)]
#[command(mut_arg("command", |command| command.required(false).help("The command under test [default: the search in kubefault.yaml]")))]
pub struct Args {
    /// One of the `searches` in kubefault.yaml
    name: Option<String>,
    /// Where to write the results, their page, and a profile, journal and log for each finding [default: .kubefault/NAME]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also write the findings as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Runs at a time. `auto` is as many as the machine can carry in a sandbox, and otherwise 1
    #[arg(short, long, value_name = "N|auto", default_value = "auto", value_parser = jobs)]
    jobs: Jobs,
    /// Give each run only one trial's fault
    #[arg(long)]
    one_by_one: bool,
    /// Also fail on a warning, on an inconclusive trial, and on a rule of -p or --rule that nothing matched in any trial
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    trials: TrialArgs,
    #[command(flatten)]
    faults: options::Faults,
    #[command(flatten)]
    proxy: options::ProxyOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The plan")]
struct PlanArgs {
    /// Try only these kinds, separated by commas
    #[arg(
        long = "faults",
        value_name = "LIST",
        value_delimiter = ',',
        ignore_case = true
    )]
    kinds: Vec<TrialKind>,
    /// Aim only at requests that this matches, such as '{resource: secrets}' (repeatable)
    #[arg(long, value_name = "MATCH")]
    only: Vec<String>,
    /// Do not aim at requests that this matches (repeatable)
    #[arg(long, value_name = "MATCH")]
    skip: Vec<String>,
    /// Make no edits of this field or beneath it, such as spec.template (repeatable)
    #[arg(long, value_name = "FIELD")]
    edit_skip: Vec<String>,
    /// Edit a field to this value, in place of those that its schema suggests (repeatable)
    #[arg(long, value_name = "FIELD=VALUE")]
    edit_value: Vec<GivenValue>,
    /// With -p or --rule: try this many seeds instead, until one fails
    #[arg(
        long,
        value_name = "N",
        value_parser = clap::value_parser!(u64).range(1..=MAX_SEEDS),
        conflicts_with_all = ["kinds", "only", "skip", "edit_skip", "edit_value"]
    )]
    seeds: Option<u64>,
    /// Print the trials and the time they should take, and write DIR/plan.json
    #[arg(long, conflicts_with_all = ["plan", "resume"])]
    dry_run: bool,
    /// Run the plan that --dry-run wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["kinds", "only", "skip", "edit_skip", "edit_value", "seeds"])]
    plan: Option<PathBuf>,
    /// Do only share I of N, counted from 0 or from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: Shard,
    /// Stop after this many trials, or end the whole search within this time: 50 or 10m
    #[arg(long, value_name = "N|D", value_parser = budget)]
    budget: Option<SearchBudget>,
    /// Stop at the first confirmed finding
    #[arg(long)]
    first: bool,
    /// Go on with the search that DIR holds, without repeating its trials
    #[arg(long)]
    resume: bool,
}

impl clap::ValueEnum for TrialKind {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(self.help()))
    }
}

pub fn command() -> clap::Command {
    <Args as clap::Args>::augment_args(clap::Command::new("explore"))
}

pub fn file_options() -> Options {
    Options::new(command())
}

pub fn request(matches: &ArgMatches) -> Request {
    Request::of(matches, &file_options())
}

impl Args {
    pub fn of(project: &Project, request: &Request) -> Result<Self, Box<dyn std::error::Error>> {
        Ok(Self::from_arg_matches(&project.arguments(request)?)?)
    }

    /// What each run has in common. The trial of a seed has the rules of -p as its own.
    pub fn into_runs(
        self,
        is_of_a_seed: bool,
    ) -> Result<(SearchSpec, Background), Box<dyn std::error::Error>> {
        let spec = self.trials.into_spec(self.proxy.into())?;
        let profile = Recipe::from(self.faults).compose(spec.run.proxy.mode)?;
        Ok((spec, background(&profile, is_of_a_seed)))
    }
}

pub fn explore(mut request: Request) -> CommandResult {
    let project = if request.is_of_the_file() {
        Project::enter(file_options(), &mut request, complain)?
    } else {
        Project::without_files(file_options())
    };
    let args = Args::of(&project, &request)?;
    let Some(summary) = args.summary.clone() else {
        return search(args, &project, &request);
    };
    // A summary that an earlier search left must not be taken for this one's.
    outputs::may_replace_summary(&summary)?;
    let unfinished = summary::of_failure("The search has not come to its first trial.");
    if !file::is_stream(&summary) {
        file::write(&summary, &unfinished)?;
    }
    let outcome = search(args, &project, &request);
    if let Err(cause) = &outcome
        && !file::is_stream(&summary)
        && std::fs::read(&summary).is_ok_and(|text| text == unfinished.as_bytes())
    {
        file::write(&summary, summary::of_failure(&cause.to_string()))?;
    }
    outcome
}

fn background(profile: &Profile, is_of_seeds: bool) -> Background {
    if is_of_seeds || profile.rules.is_empty() {
        return Background::default();
    }
    Background {
        rules: profile.rules.clone(),
        seed: Some(profile.seed.unwrap_or(FIRST_SEED)),
    }
}

fn search(args: Args, project: &Project, request: &Request) -> CommandResult {
    let spec = args.trials.into_spec(args.proxy.into())?;
    let recipe = Recipe::from(args.faults);
    let profile = recipe.compose(spec.run.proxy.mode)?;
    if profile.steps.is_some() {
        return Err(
            "a search chooses its own steps; give a profile that has `steps` to `run --compare`"
                .into(),
        );
    }
    let jobs = usable_jobs(args.jobs, &spec)?;

    let mut warnings = profile.warnings.clone();
    let source = args.plan.source(&recipe, &profile, &mut warnings)?;
    warn(&warnings);
    if args.strict && !warnings.is_empty() {
        return Ok(FINDING);
    }
    let output = project.output(request)?;
    outputs::keep_from_git(&output)?;
    let folder = ResultsFolder::open(&output, args.plan.shard)?;
    let runner = trials::runner(&spec)?;
    let progress = Bar::of_trials();
    let search = Explore {
        spec: &spec,
        trials: &*runner,
        progress: &progress,
        folder: &folder,
        source,
        background: background(&profile, args.plan.seeds.is_some()),
        jobs,
        one_by_one: args.one_by_one,
        budget: args.plan.budget,
        shard: args.plan.shard,
        stop_at_first: args.plan.first || args.plan.seeds.is_some(),
        resume: args.plan.resume,
        known: project.known(request)?,
        origin: Origin {
            kubefault: Some(env!("CARGO_PKG_VERSION").into()),
            source: project.source_version(),
            is_from_file: request.is_of_the_file(),
            ..Origin::default()
        },
        memory: cache::memory(request).filter(|_| request.is_of_the_file()),
    };

    if args.plan.dry_run {
        let planned = search.dry_run();
        progress.finish();
        return match planned {
            Ok(planned) => print(describe(&planned)),
            Err(cause) => fail(cause, &folder),
        };
    }
    cache::remember(request, &output);
    let searched = search.run();
    progress.finish();
    let searched = match searched {
        Ok(searched) => searched,
        Err(cause) => return fail(cause, &folder),
    };
    print(searched.results.to_text())?;
    outputs::finish_search(&searched.results, &output, args.summary.as_deref())?;
    if let Some(cause) = searched.failure {
        return fail(cause, &folder);
    }
    let mut failures = Vec::new();
    if args.strict {
        failures = searched.untested;
        failures.extend(searched.results.cut_short());
        failures.extend(searched.results.unanswered());
    }
    let status = fail_on(&failures);
    if searched.results.has_new_findings() {
        return Ok(FINDING);
    }
    if let Some(sentence) = searched.results.nothing_judged() {
        return Err(sentence.into());
    }
    Ok(status)
}

impl PlanArgs {
    fn source(
        &self,
        recipe: &Recipe,
        profile: &Profile,
        warnings: &mut Vec<String>,
    ) -> Result<PlanSource, Box<dyn std::error::Error>> {
        if let Some(path) = &self.plan {
            return Ok(PlanSource::File(explore::read_plan(path)?));
        }
        let Some(seeds) = self.seeds else {
            let choice = Choice {
                kinds: self.kinds.clone(),
                only: matches("--only", &self.only, warnings)?,
                skip: matches("--skip", &self.skip, warnings)?,
            };
            let wishes = Wishes {
                skip: self.edit_skip.clone(),
                values: self.edit_value.clone(),
            };
            return Ok(PlanSource::Requests { choice, wishes });
        };
        if profile.rules.is_empty() {
            return Err(
                "--seeds tries a profile with one seed after another; give -p or --rule too".into(),
            );
        }
        let first = recipe.seed.unwrap_or(FIRST_SEED);
        let plan = SearchPlan::of_seeds(&recipe.label(), &profile.rules, first, seeds);
        Ok(PlanSource::Seeds(plan))
    }
}

fn matches(
    flag: &str,
    texts: &[String],
    warnings: &mut Vec<String>,
) -> Result<Vec<Match>, Box<dyn std::error::Error>> {
    let mut matches = Vec::new();
    for text in texts {
        let (matcher, doubts) = Match::parse(flag, text)?;
        matches.push(matcher);
        warnings.extend(doubts);
    }
    Ok(matches)
}

fn usable_jobs(jobs: Jobs, spec: &SearchSpec) -> Result<Jobs, String> {
    let is_blind_to_others = spec.run.workload.observe().is_none() || spec.in_sandbox();
    let deploy = spec.run.cluster.sandbox().and_then(|it| it.deploy.as_ref());
    if let Some(why) = deploy.and_then(|deploy| deploy.why_ports_are_shared()) {
        if jobs != Jobs::Exactly(1) {
            complain(&format!("trials run one at a time, since {why}"));
        }
        return Ok(Jobs::Exactly(1));
    }
    match (jobs, unshareable_flag(&spec.run)) {
        (Jobs::Auto, Some(_)) => Ok(Jobs::Exactly(1)),
        (Jobs::Exactly(2..), Some(flag)) => Err(format!(
            "trials that run at once cannot share {flag}; leave out that or --jobs"
        )),
        (Jobs::Exactly(2..), None) if !is_blind_to_others => Err(
            "trials that run at once would see each other's objects; add --sandbox or leave out --jobs".into(),
        ),
        _ => Ok(jobs),
    }
}

/// A flag that names a port or a file, which only one trial at a time can have.
fn unshareable_flag(spec: &RunSpec) -> Option<&'static str> {
    let is_fixed = |address: &Option<String>| {
        address
            .as_ref()
            .is_some_and(|at| at != "0" && !at.ends_with(":0"))
    };
    if is_fixed(&spec.proxy.listen) {
        Some("--listen")
    } else if is_fixed(&spec.proxy.metrics_listen) {
        Some("--metrics-listen")
    } else if spec.proxy.write_kubeconfig.is_some() {
        Some("--write-kubeconfig")
    } else if spec
        .cluster
        .sandbox()
        .is_some_and(|sandbox| sandbox.webhook_port.is_some())
    {
        Some("--webhook-port")
    } else {
        None
    }
}

fn fail(cause: Error, folder: &ResultsFolder) -> CommandResult {
    if cause.is_interruption() {
        let place = folder.path().display();
        complain(&format!(
            "interrupted; what was found is in {place}, and --resume goes on from there"
        ));
        return Ok(INTERRUPTED);
    }
    if let Error::References(error) = &cause
        && let Some(run) = error.failed_run()
    {
        trials::show_last_lines(error);
        let log = folder.keep_baseline(run)?;
        complain(&format!(
            "its output is in {}, beside its journal",
            log.display()
        ));
    }
    Err(cause.into())
}

fn describe(planned: &DryRun) -> String {
    let mut rows = vec![["FAULT", "AT", "STEP"].map(String::from)];
    for trial in &planned.plan.trials {
        let step = trial.step.clone().unwrap_or_default();
        rows.push([trial.fault.clone(), trial.target.clone(), step]);
    }
    let mut text = table(&rows) + "\n";
    for sentence in &planned.plan.left_out {
        text += &format!("Left out: {}\n", printable(sentence));
    }
    let trials = count(planned.plan.trials.len(), "trial");
    let time = text::duration(std::time::Duration::from_secs(
        planned.estimate.as_secs() + 1,
    ));
    let path = planned.path.to_string_lossy();
    text += &format!("{trials}. A run takes about {time}, and longer if it finds something.\n");
    text + &format!("The plan is in {}.\n", printable(&path))
}

fn jobs(given: &str) -> Result<Jobs, &'static str> {
    if given.eq_ignore_ascii_case("auto") {
        return Ok(Jobs::Auto);
    }
    match options::positive(given) {
        Ok(jobs) => Ok(Jobs::Exactly(jobs)),
        Err(_) => Err("write auto, or a whole number from 1"),
    }
}

fn budget(given: &str) -> Result<SearchBudget, String> {
    match given.parse() {
        Ok(trials) => Ok(SearchBudget::Trials(trials)),
        Err(_) => text::parse_duration(given).map(SearchBudget::Time),
    }
}

fn shard(given: &str) -> Result<Shard, &'static str> {
    let (index, count) = given.split_once('/').unwrap_or_default();
    match (index.parse(), count.parse()) {
        (Ok(index), Ok(count @ 1..)) if index <= count => Ok(Shard { index, count }),
        _ => Err("write I/N with I at most N, such as 2/4"),
    }
}
