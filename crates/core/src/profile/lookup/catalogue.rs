//! Which phrases clients print under which causes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::files::{BeyondEntry, CatalogueError, CauseEntry, SymptomFiles};
use super::scanner::{Occurrence, PhraseScanner};
use crate::profile::Profile;

/// Causes and phrases are known by their places in these lists.
#[derive(Default)]
pub struct Catalogue {
    /// The commonest come first.
    pub(super) causes: Vec<KnownCause>,
    pub(super) phrases: Vec<Phrase>,
    scanner: PhraseScanner,
}

pub struct KnownCause {
    pub name: String,
    /// What happened, in a sentence or two.
    pub what: String,
    pub reproduction: Reproduction,
    /// The error comes from the run after the one that the fault spoils.
    pub takes_two_runs: bool,
    /// The kind of traffic that it is confined to, such as `watch`.
    pub(super) traffic: Option<String>,
}

pub enum Reproduction {
    /// The built-in of the cause's name. `flags` are what else `kubefault run` needs.
    BuiltIn {
        flags: Vec<String>,
    },
    Rule {
        rule: String,
        flags: Vec<String>,
    },
    /// No proxy in front of the apiserver can cause it, though a rule may come near.
    Beyond {
        nearest_rule: Option<String>,
    },
}

pub(super) struct Phrase {
    pub text: String,
    pub role: PhraseRole,
    /// The causes under which it is printed.
    pub causes: BTreeMap<usize, Basis>,
}

#[derive(PartialEq)]
pub(super) enum PhraseRole {
    /// It names a cause.
    Telling,
    /// It wraps a cause or follows from one, so it is a guess for when nothing else is there.
    Vague,
    /// It is no error, but shows what the client was doing.
    Traffic(String),
}

/// How we know that a cause makes a client print a phrase.
#[derive(Clone, Debug, PartialEq)]
pub enum Basis {
    /// These clients printed it.
    Measured(BTreeSet<String>),
    /// It is among the `symptoms` of the built-in, or is a cause beyond a proxy.
    Listed,
    /// It was read in the source of this program, which was not run.
    Upstream(String),
}

/// The phrases in a text.
pub(super) struct Reading {
    pub errors: Vec<Occurrence>,
    pub traffic: Vec<Occurrence>,
}

impl Catalogue {
    pub fn load() -> Result<Self, CatalogueError> {
        let files = SymptomFiles::read()?;
        let mut catalogue = Self::default();
        let mut symptoms = Vec::new();
        for entry in files.causes {
            symptoms.push(catalogue.add_cause(entry)?);
        }
        for entry in files.beyond {
            catalogue.add_beyond(entry);
        }
        for entry in files.upstream {
            for (text, causes) in entry.telling {
                catalogue.add_upstream(text, PhraseRole::Telling, &causes, &entry.from)?;
            }
            for (text, causes) in entry.vague {
                catalogue.add_upstream(text, PhraseRole::Vague, &causes, &entry.from)?;
            }
        }
        for text in files.phrases.telling {
            catalogue.add_phrase(text, PhraseRole::Telling);
        }
        for text in files.phrases.vague {
            catalogue.add_phrase(text, PhraseRole::Vague);
        }
        for (traffic, texts) in files.phrases.traffic {
            for text in texts {
                catalogue.add_phrase(text, PhraseRole::Traffic(traffic.clone()));
            }
        }

        // Only now can texts be read, since a long phrase hides the short ones within it.
        for (cause, texts) in symptoms.iter().enumerate() {
            catalogue.learn_listed(cause, &texts.join("\n"));
        }
        for case in files.measured.cases {
            let cause = catalogue.cause_called(&case.cause)?;
            for (client, text) in case.prints {
                catalogue.learn_measured(cause, &client, &text);
            }
        }
        Ok(catalogue)
    }

    /// Finds the phrases in `text`. An error that lies within a longer one is left out: in
    /// `failed calling webhook …: connection refused`, it is not the client that was refused.
    pub(super) fn read(&self, text: &str) -> Reading {
        let mut occurrences = self.scanner.scan(text);
        occurrences.sort_by_key(|found| {
            let reach = (found.place.end, found.is_open_ended);
            (found.place.start, Reverse(reach))
        });
        let mut errors: Vec<Occurrence> = Vec::new();
        let mut traffic = Vec::new();
        for found in occurrences {
            if let PhraseRole::Traffic(_) = self.phrases[found.phrase].role {
                traffic.push(found);
                continue;
            }
            let is_hidden = errors.last().is_some_and(|outer| outer.hides(&found));
            if !is_hidden {
                errors.push(found);
            }
        }
        Reading { errors, traffic }
    }

    /// Returns the symptoms that it lists itself, as a built-in does.
    fn add_cause(&mut self, entry: CauseEntry) -> Result<Vec<String>, CatalogueError> {
        let flags = entry.flags;
        let mut what = entry.what;
        let mut symptoms = Vec::new();
        let reproduction = match entry.rule {
            Some(rule) => Reproduction::Rule { rule, flags },
            None => {
                let profile = Profile::load(&entry.name, None)?;
                what = profile.description;
                symptoms = profile.symptoms;
                Reproduction::BuiltIn { flags }
            }
        };
        self.causes.push(KnownCause {
            name: entry.name,
            what,
            reproduction,
            takes_two_runs: entry.twice,
            traffic: entry.when,
        });
        Ok(symptoms)
    }

    fn add_beyond(&mut self, entry: BeyondEntry) {
        let cause = self.causes.len();
        self.causes.push(KnownCause {
            name: entry.name,
            what: entry.what,
            reproduction: Reproduction::Beyond {
                nearest_rule: entry.nearest,
            },
            takes_two_runs: false,
            traffic: None,
        });
        for text in entry.telling {
            let phrase = self.add_phrase(text, PhraseRole::Telling);
            phrase.causes.insert(cause, Basis::Listed);
        }
        for text in entry.vague {
            let phrase = self.add_phrase(text, PhraseRole::Vague);
            phrase.causes.insert(cause, Basis::Listed);
        }
    }

    fn add_upstream(
        &mut self,
        text: String,
        role: PhraseRole,
        names: &[String],
        program: &str,
    ) -> Result<(), CatalogueError> {
        let mut causes = BTreeMap::new();
        for name in names {
            causes.insert(self.cause_called(name)?, Basis::Upstream(program.into()));
        }
        self.add_phrase(text, role).causes = causes;
        Ok(())
    }

    fn add_phrase(&mut self, text: String, role: PhraseRole) -> &mut Phrase {
        self.scanner.add(&text);
        self.phrases.push_mut(Phrase {
            text,
            role,
            causes: BTreeMap::new(),
        })
    }

    fn learn_listed(&mut self, cause: usize, symptoms: &str) {
        for found in self.read(symptoms).errors {
            let causes = &mut self.phrases[found.phrase].causes;
            causes.entry(cause).or_insert(Basis::Listed);
        }
    }

    fn learn_measured(&mut self, cause: usize, client: &str, printed: &str) {
        for found in self.read(printed).errors {
            let causes = &mut self.phrases[found.phrase].causes;
            if let Some(Basis::Measured(clients)) = causes.get_mut(&cause) {
                clients.insert(client.into());
            } else {
                causes.insert(cause, Basis::Measured(BTreeSet::from([client.into()])));
            }
        }
    }

    fn cause_called(&self, name: &str) -> Result<usize, CatalogueError> {
        let found = self.causes.iter().position(|cause| cause.name == name);
        found.ok_or_else(|| CatalogueError::UnknownCause(name.into()))
    }
}

impl KnownCause {
    pub(super) fn is_beyond_a_proxy(&self) -> bool {
        matches!(self.reproduction, Reproduction::Beyond { .. })
    }
}
