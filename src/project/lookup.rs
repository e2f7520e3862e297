//! Finds the finding that an id names: in the last searches here, or among the known ones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::cache::{self, PastSearch};
use super::error::Error;
use super::known::KnownEntry;
use super::options::Request;
use super::searches::Project;
use crate::base::text;
use crate::results::{self, Exploration, KnownStatus, TrialResult};
use crate::search::explore::planned_trial;
use crate::search::plan::PlannedTrial;

pub struct Located {
    pub id: String,
    /// The search that found it.
    pub request: Request,
    pub trial: PlannedTrial,
    /// The trials that showed it, the surest first. There are none if it is only in the known file.
    results: Vec<TrialResult>,
}

enum Place<'a> {
    Search(Request, Vec<TrialResult>),
    Known(&'a KnownEntry),
}

impl Project {
    /// `prefix` is an id or the start of one.
    pub fn locate(&self, prefix: &str) -> Result<Located, Error> {
        let wanted = prefix.trim().to_ascii_lowercase();
        if wanted.is_empty() || !wanted.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(Error::NotAnId(prefix.into()));
        }
        let mut places = self.places()?;
        let ids: Vec<String> = places
            .keys()
            .filter(|id| id.starts_with(&wanted))
            .cloned()
            .collect();
        if ids.len() > 1 {
            let ids = ids.join(", ");
            return Err(Error::Ambiguous { id: wanted, ids });
        }
        let Some((id, place)) = ids.first().and_then(|id| places.remove_entry(id)) else {
            let mut hint = "run `kubefault explore` first".to_owned();
            if !places.is_empty() {
                hint = text::suggestion(&wanted, places.keys().map(String::as_str));
            }
            return Err(Error::NoSuchFinding { id: wanted, hint });
        };
        let (request, trial, results) = match place {
            Place::Known(entry) => (entry.request(), entry.trial.clone(), Vec::new()),
            Place::Search(request, results) => {
                let trial =
                    planned_trial(&results[0]).ok_or_else(|| Error::NoEvidence(id.clone()))?;
                (request, trial, results)
            }
        };
        Ok(Located {
            id,
            request,
            trial,
            results,
        })
    }

    /// The entry that would make a finding known.
    pub fn entry(
        &self,
        found: Located,
        status: KnownStatus,
        reason: String,
    ) -> Result<KnownEntry, Error> {
        let Located { id, request, .. } = &found;
        if let Some(same) = self
            .known
            .iter()
            .find(|it| it.id == *id && it.search == request.name)
        {
            let (id, line) = (found.id, same.line);
            return Err(Error::AlreadyKnown { id, line });
        }
        if !request.is_of_the_file() {
            return Err(Error::FoundWithoutFile(found.id));
        }
        let mut plain = request.clone();
        plain.given.clear();
        let (used, own) = (self.settings(request)?, self.settings(&plain)?);
        let differences = self.options.differences_in_runs(&used, &own);
        if !differences.is_empty() {
            let flags =
                Vec::from_iter(differences.iter().map(|key| format!("--{key}"))).join(" and ");
            return Err(Error::FoundWithFlags {
                id: found.id,
                flags,
            });
        }

        let mut with = BTreeMap::new();
        for result in &found.results {
            for (other, sentence) in result.difference_ids.iter().zip(&result.differences) {
                with.entry(other.clone())
                    .or_insert_with(|| sentence.clone());
            }
        }
        with.remove(id);
        let finding = found
            .results
            .first()
            .map(|it| format!("{}: {}", it.result.word(), it.detail));
        Ok(KnownEntry {
            status,
            reason,
            search: found.request.name,
            finding: finding.unwrap_or_default(),
            with,
            trial: found.trial,
            id: found.id,
            line: 0,
        })
    }

    /// Where each id is to be taken from. The latest search that showed it comes before all else.
    fn places(&self) -> Result<BTreeMap<String, Place<'_>>, Error> {
        let mut places = BTreeMap::new();
        for PastSearch { request, output } in self.searches() {
            let results = match Exploration::merge(&[output]) {
                Ok(results) => results,
                // A folder that is gone, or that holds only a plan, has no findings.
                Err(results::Error::NoResults(_) | results::Error::File(_)) => continue,
                Err(cause) => return Err(cause.into()),
            };
            for trials in results.trials_by_finding() {
                if let Some(id) = trials[0].id.clone() {
                    places
                        .entry(id)
                        .or_insert(Place::Search(request.clone(), trials));
                }
            }
        }
        for entry in &self.known {
            places
                .entry(entry.id.clone())
                .or_insert(Place::Known(entry));
        }
        Ok(places)
    }

    /// Those that were run here, and then the file's, whose results may have been fetched from CI.
    fn searches(&self) -> Vec<PastSearch> {
        let mut searches = cache::past_searches();
        searches.retain(|past| self.settings(&past.request).is_ok());
        let mut folders: BTreeSet<PathBuf> =
            searches.iter().map(|past| past.output.clone()).collect();
        let names = self.names().into_iter().map(|name| Some(name.to_owned()));
        for name in [None].into_iter().chain(names) {
            let request = Request {
                name,
                ..Request::default()
            };
            if let Ok(output) = self.output(&request)
                && folders.insert(output.clone())
            {
                searches.push(PastSearch { request, output });
            }
        }
        searches
    }
}
