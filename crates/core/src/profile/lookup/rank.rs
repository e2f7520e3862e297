//! Puts in order the causes that could have made a client print a text.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::catalogue::{Basis, Catalogue, KnownCause, PhraseRole, Reading};

/// Past this many, a cause is offered only if it explains an error that none before it does.
const MAX_ALTERNATIVES: usize = 5;
/// A word such as `watch` says nothing about an error that is further from it than this. That is
/// about the length of a traceback.
const NEARBY_WORDS: usize = 400;

pub struct Diagnosis<'a> {
    pub certainty: Certainty,
    /// The best comes first. There are none if the text is unknown.
    pub explanations: Vec<Explanation<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    /// The text has words that name a cause.
    Named,
    /// It has only words that wrap a cause or follow from one.
    Guessed,
    /// It is itself only a part of the errors that are offered.
    Fragment,
}

pub struct Explanation<'a> {
    pub cause: &'a KnownCause,
    /// The phrase that speaks for it most.
    pub phrase: &'a str,
    pub basis: &'a Basis,
}

/// How well a cause fits. Each field decides only between causes that tie in those before it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    telling_phrases: usize,
    /// How many causes share its rarest telling phrase.
    rivals: Reverse<usize>,
    traffic: TrafficFit,
    vague_phrases: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum TrafficFit {
    /// The cause is confined to traffic of which the text shows no sign.
    Unmentioned,
    Unconfined,
    /// The text mentions the cause's traffic, this many words from its error.
    Mentioned(Reverse<usize>),
}

struct RankedCause {
    cause: usize,
    /// The phrases that the answer rests on, the rarest first. There is at least one.
    phrases: Vec<usize>,
    fit: Fit,
}

pub fn diagnose<'a>(catalogue: &'a Catalogue, text: &str) -> Diagnosis<'a> {
    let reading = catalogue.read(text);
    let mut found: BTreeSet<usize> = reading.errors.iter().map(|error| error.phrase).collect();
    let is_telling = |phrase: &usize| catalogue.phrases[*phrase].role == PhraseRole::Telling;
    let certainty = if found.iter().any(is_telling) {
        Certainty::Named
    } else if !found.is_empty() {
        Certainty::Guessed
    } else {
        found = phrases_around(catalogue, text);
        Certainty::Fragment
    };

    let mut explanations = Vec::new();
    let mut explained = BTreeSet::new();
    for ranked in rank(catalogue, &reading, &found, certainty) {
        let explains_more = ranked.phrases.iter().any(|at| !explained.contains(at));
        if explanations.len() >= MAX_ALTERNATIVES && !explains_more {
            continue;
        }
        // To guess that no proxy can do it would contradict a better guess at how one can.
        let cause = &catalogue.causes[ranked.cause];
        if certainty == Certainty::Guessed && cause.is_beyond_a_proxy() && !explanations.is_empty()
        {
            continue;
        }
        let phrase = &catalogue.phrases[ranked.phrases[0]];
        explanations.push(Explanation {
            cause,
            phrase: &phrase.text,
            basis: &phrase.causes[&ranked.cause],
        });
        explained.extend(ranked.phrases);
    }
    Diagnosis {
        certainty,
        explanations,
    }
}

/// The phrases of faults that `fragment` is a part of, for someone who types and does not paste.
fn phrases_around(catalogue: &Catalogue, fragment: &str) -> BTreeSet<usize> {
    let fragment = fragment.trim().to_lowercase();
    let mut around = BTreeSet::new();
    if fragment.is_empty() {
        return around;
    }
    for (index, phrase) in catalogue.phrases.iter().enumerate() {
        let mut causes = phrase.causes.keys();
        let is_of_fault = causes.any(|cause| !catalogue.causes[*cause].is_beyond_a_proxy());
        if is_of_fault && phrase.text.to_lowercase().contains(&fragment) {
            around.insert(index);
        }
    }
    around
}

/// The causes that print any of the `found` phrases, the best first.
fn rank(
    catalogue: &Catalogue,
    reading: &Reading,
    found: &BTreeSet<usize>,
    certainty: Certainty,
) -> Vec<RankedCause> {
    let rivals = |phrase: &usize| catalogue.phrases[*phrase].causes.len();
    let mut phrases_by_cause: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for &phrase in found {
        for &cause in catalogue.phrases[phrase].causes.keys() {
            phrases_by_cause.entry(cause).or_default().push(phrase);
        }
    }

    let mut ranking = Vec::new();
    for (cause, mut phrases) in phrases_by_cause {
        phrases.sort_by_key(rivals);
        let traffic = traffic_fit(catalogue, reading, cause, &phrases);
        let (telling, vague): (Vec<usize>, Vec<usize>) = phrases
            .iter()
            .partition(|phrase| catalogue.phrases[**phrase].role == PhraseRole::Telling);
        if telling.is_empty() && certainty == Certainty::Named {
            continue;
        }
        let fit = Fit {
            telling_phrases: telling.len(),
            rivals: Reverse(telling.first().map_or(0, rivals)),
            traffic,
            vague_phrases: vague.len(),
        };
        ranking.push(RankedCause {
            cause,
            phrases: if telling.is_empty() { vague } else { telling },
            fit,
        });
    }
    // The sort is stable, so causes that tie stay in the order of causes.yaml.
    ranking.sort_by(|one, other| other.fit.cmp(&one.fit));
    ranking
}

fn traffic_fit(
    catalogue: &Catalogue,
    reading: &Reading,
    cause: usize,
    phrases: &[usize],
) -> TrafficFit {
    let Some(traffic) = &catalogue.causes[cause].traffic else {
        return TrafficFit::Unconfined;
    };
    let role = PhraseRole::Traffic(traffic.clone());
    let mut mentions = Vec::new();
    for mention in &reading.traffic {
        if catalogue.phrases[mention.phrase].role == role {
            mentions.push(mention.place.start);
        }
    }
    let mut best = TrafficFit::Unmentioned;
    for error in &reading.errors {
        if phrases.contains(&error.phrase)
            && let Some(distance) = distance_to_nearest(&mentions, error.place.start)
            && distance <= NEARBY_WORDS
        {
            best = best.max(TrafficFit::Mentioned(Reverse(distance)));
        }
    }
    best
}

fn distance_to_nearest(sorted: &[usize], place: usize) -> Option<usize> {
    let (before, after) = sorted.split_at(sorted.partition_point(|other| *other < place));
    let neighbours = before.last().into_iter().chain(after.first());
    neighbours.map(|other| other.abs_diff(place)).min()
}
