//! Says why a run with no faults did not pass.

use std::collections::BTreeSet;

use crate::base::text::printable;
use crate::journal::Journal;
use crate::oracle::{START, is_state};
use crate::search::evidence::{CommandRun, KeptJournal, Mishap};
use crate::search::output;
use crate::search::spec::SearchSpec;
use crate::{container, observe, run};

/// What clients print when they look for a pod around them, and find none.
const WANTS_A_POD: [&str; 4] = [
    "kubernetes_service_host",
    "not running in-cluster",
    "/var/run/secrets/",
    "service host/port is not set",
];
/// What Go's flag and pflag, argparse and clap print. Their usage follows, and pushes it out of sight.
const UNKNOWN_FLAG: [&str; 4] = [
    "flag provided but not defined",
    "unknown flag",
    "unrecognized arguments",
    "unexpected argument",
];
const NO_ROUTE: [&str; 2] = ["network is unreachable", "failure in name resolution"];
/// No more missing rules than this are spelled out.
const RULES_SHOWN: usize = 3;

/// The reason for a run that failed, with the last error that its command printed, and the likeliest cause.
pub fn explain(mishap: &Mishap, spec: &SearchSpec) -> String {
    let mut sentence = mishap.reason.clone();
    let error = line_with(&mishap.output, &UNKNOWN_FLAG).or(output::last_error(&mishap.output));
    if let Some(error) = error
        && !sentence.contains(&error)
    {
        sentence += &format!("; its last error was: {error}");
    }
    if spec.run.workload.controller().is_none() {
        return sentence;
    }
    let journal = KeptJournal::try_from(mishap.journal.clone()).ok();
    let cause = journal.and_then(|journal| cause_in_requests(&journal));
    if let Some(cause) = cause.or_else(|| cause_in_output(&mishap.output, spec)) {
        sentence += &format!("; {}", printable(&cause));
    }
    sentence
}

/// A sentence, if a controller changed nothing for its samples. No fault could then make a difference.
pub fn idleness(run: &CommandRun, spec: &SearchSpec) -> Option<String> {
    if spec.run.workload.controller()?.samples.is_empty() {
        return None;
    }
    let has_written = run.journal.requests.iter().any(|request| {
        let is_later = request.step.as_deref().is_some_and(|step| step != START);
        is_later
            && request.operation().is_write()
            && request.applied()
            && is_state(&request.group, &request.resource)
    });
    let checkpoints = &run.observation.as_ref()?.checkpoints;
    let outside: BTreeSet<_> = checkpoints.iter().map(|it| &it.snapshot.outside).collect();
    if has_written || outside.len() > 1 {
        return None;
    }
    let mut watched = BTreeSet::new();
    for request in &run.journal.requests {
        if *request.verb == *"watch" && request.status == Some(200) {
            watched.insert(match &*request.namespace {
                "" => request.resource.to_string(),
                namespace => format!("{} in {namespace}", &*request.resource),
            });
        }
    }
    let watched = match Vec::from_iter(watched).join(", ") {
        list if list.is_empty() => "nothing".into(),
        list => printable(&list).to_string(),
    };
    Some(format!(
        "the controller runs, but never acts on the sample; give one that has a real spec, \
         of a kind and in a namespace that it looks after (it watches {watched})"
    ))
}

fn cause_in_requests(journal: &Journal) -> Option<String> {
    let refused = run::refusals(journal);
    if let Some((first, others)) = refused.split_first() {
        let mut cause = first.refusal();
        for other in others.iter().take(RULES_SHOWN - 1) {
            cause += &format!(", and {}", other.rule());
        }
        return Some(cause);
    }
    // Many controllers ask once for a kind that they can do without.
    let mut lists = journal.requests.iter().rev();
    let last = lists.find(|it| ["list", "watch"].contains(&&*it.verb))?;
    if last.status != Some(404) {
        return None;
    }
    let kind = format!("{}.{}", &*last.resource, &*last.group);
    Some(not_served(&kind))
}

fn cause_in_output(output: &str, spec: &SearchSpec) -> Option<String> {
    let says = |phrases: &[&str]| line_with(output, phrases).is_some();
    if let Some((_, after)) = output.rsplit_once("no matches for kind ") {
        let mut words = after.split(|c: char| !c.is_alphanumeric());
        return Some(not_served(words.find(|word| !word.is_empty())?));
    }
    let sandbox = spec.run.cluster.sandbox();
    let Some(deploy) = sandbox.and_then(|sandbox| sandbox.deploy.as_ref()) else {
        if says(&WANTS_A_POD) {
            return Some(
                "it expects to be in a pod, so give its manifests to --sandbox --deploy".into(),
            );
        }
        return observe::port_advice(output, &spec.run.command);
    };
    if says(&UNKNOWN_FLAG) {
        return Some(
            "the container's args follow the command, so that must be the program of the image; \
             choose another container with --container"
                .into(),
        );
    }
    if let Some(obstacle) = container::obstacle()
        && (says(&WANTS_A_POD) || says(&["no such file"]))
    {
        return Some(format!(
            "it needs a pod's files at their paths, which takes user namespaces ({obstacle}); {}",
            container::HOW_TO_ALLOW
        ));
    }
    if deploy.why_ports_are_shared().is_some() {
        return observe::port_advice(output, &spec.run.command);
    }
    let advice = "it dials something besides the apiserver, which its private network lacks; if it needs that, give --network host";
    says(&NO_ROUTE).then(|| advice.into())
}

fn not_served(kind: &str) -> String {
    format!(
        "it needs the kind {kind}, which is not served; give its CustomResourceDefinition to --apply"
    )
}

fn line_with(output: &str, phrases: &[&str]) -> Option<String> {
    let has_phrase = |line: &&str| {
        let line = line.to_lowercase();
        phrases.iter().any(|phrase| line.contains(phrase))
    };
    output.lines().rfind(has_phrase).map(output::quote)
}
