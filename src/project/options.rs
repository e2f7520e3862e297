//! The options of `explore` as data, whether a file or a command line gave them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use clap::builder::Resettable;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde::{Deserialize, Serialize};

/// The key for CMD, which is also its id among the arguments.
pub const COMMAND: &str = "command";
/// The id of the argument that names one of the file's searches.
const NAME: &str = "name";
/// The options under this heading choose trials, and change nothing about a run.
const PLAN_HEADING: &str = "The plan";
/// Nor do these.
const INCIDENTAL: [&str; 8] = [
    "output",
    "summary",
    "jobs",
    "one-by-one",
    "strict",
    "assets",
    "offline",
    "mirror",
];
/// These name files that a search writes. Any other path must exist.
const WRITTEN: [&str; 4] = ["output", "summary", "journal", "write-kubeconfig"];

/// The values of each option, by its long name. One with none is turned off.
pub type Settings = BTreeMap<String, Vec<OsString>>;

/// What a command line asks for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub name: Option<String>,
    pub given: Settings,
}

pub struct Options {
    strict: Command,
    lenient: Command,
}

/// What an option's values are.
#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Switch,
    /// Something that the search reads.
    Input,
    Output,
    Profile,
    Rule,
    Match,
    Command,
    Text,
}

/// The same command, but no option needs another, since a file may give that.
pub fn lenient(explore: Command) -> Command {
    explore.mut_args(|argument| argument.required(false).requires(Resettable::Reset))
}

impl Request {
    /// `matches` are of `explore`, which `options` are too.
    pub fn of(matches: &ArgMatches, options: &Options) -> Self {
        let mut given = Settings::new();
        for (key, argument) in options.keys() {
            let id = argument.get_id().as_str();
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let values = matches.get_raw(id).into_iter().flatten();
                given.insert(key.into(), values.map(OsString::from).collect());
            }
        }
        let name = matches.get_one::<String>(NAME).cloned();
        Self { name, given }
    }

    pub fn is_of_the_file(&self) -> bool {
        self.name.is_some() || !self.given.contains_key(COMMAND)
    }
}

impl Options {
    pub fn new(explore: Command) -> Self {
        let mut strict = explore.no_binary_name(true).disable_help_flag(true);
        let lenient = lenient(strict.clone());
        // An argument that has not been built does not say what its action is.
        strict.build();
        Self { strict, lenient }
    }

    pub fn keys(&self) -> impl Iterator<Item = (&str, &Arg)> {
        let arguments = self.strict.get_arguments();
        let arguments = arguments.filter(|it| it.get_id() != NAME && !it.is_hide_set());
        arguments.map(|it| (it.get_long().unwrap_or(COMMAND), it))
    }

    pub fn argument(&self, key: &str) -> Option<&Arg> {
        self.keys().find(|(own, _)| *own == key).map(|(_, it)| it)
    }

    pub fn sort(&self, key: &str) -> Sort {
        let Some(argument) = self.argument(key) else {
            return Sort::Text;
        };
        let value_name = argument.get_value_names().and_then(<[_]>::first);
        match value_name.map_or("", |name| name.as_str()) {
            _ if key == COMMAND => Sort::Command,
            _ if matches!(argument.get_action(), ArgAction::SetTrue) => Sort::Switch,
            _ if WRITTEN.contains(&key) => Sort::Output,
            "FILE" | "PATH" | "DIR" => Sort::Input,
            "NAME|FILE" => Sort::Profile,
            "YAML" => Sort::Rule,
            "MATCH" => Sort::Match,
            _ => Sort::Text,
        }
    }

    pub fn repeats(&self, key: &str) -> bool {
        self.argument(key)
            .is_some_and(|it| matches!(it.get_action(), ArgAction::Append))
    }

    pub fn parse(&self, settings: &Settings) -> Result<ArgMatches, clap::Error> {
        self.strict
            .clone()
            .try_get_matches_from(self.words(settings))
    }

    /// Finds all that is wrong but an option that is missing.
    pub fn check(&self, settings: &Settings) -> Result<(), clap::Error> {
        self.lenient
            .clone()
            .try_get_matches_from(self.words(settings))?;
        Ok(())
    }

    /// `top` replaces what `base` says of the same options, and of those that it cannot go with.
    pub fn overlay(&self, base: &Settings, top: &Settings) -> Settings {
        let mut settings = top.clone();
        for (key, values) in base {
            if top.contains_key(key) {
                continue;
            }
            let mut both = top.clone();
            both.insert(key.clone(), values.clone());
            let conflicts = self
                .check(&both)
                .is_err_and(|it| it.kind() == ErrorKind::ArgumentConflict);
            // No flag may quietly move a search out of its sandbox.
            if !conflicts || key == "sandbox" {
                settings.insert(key.clone(), values.clone());
            }
        }
        settings.retain(|_, values| !values.is_empty());
        settings
    }

    /// The options in which two searches differ, and that could change how a trial goes.
    pub fn differences_in_runs<'a>(&self, one: &'a Settings, other: &'a Settings) -> Vec<&'a str> {
        let keys: BTreeSet<&String> = one.keys().chain(other.keys()).collect();
        let mut differing = Vec::new();
        for key in keys {
            let heading = self.argument(key).and_then(Arg::get_help_heading);
            let is_of_runs = heading != Some(PLAN_HEADING) && !INCIDENTAL.contains(&key.as_str());
            if is_of_runs && one.get(key) != other.get(key) {
                differing.push(key.as_str());
            }
        }
        differing
    }

    /// Makes the paths that were typed in `folder` mean the same in any other.
    pub fn anchor(&self, settings: &mut Settings, folder: &Path) {
        for (key, values) in settings {
            let sort = self.sort(key);
            for (place, value) in values.iter_mut().enumerate() {
                let is_path = match sort {
                    Sort::Input | Sort::Output => !value.is_empty(),
                    Sort::Profile => folder.join(&*value).is_file(),
                    Sort::Command => place == 0 && value.as_encoded_bytes().contains(&b'/'),
                    Sort::Switch | Sort::Rule | Sort::Match | Sort::Text => false,
                };
                if is_path {
                    *value = folder.join(&*value).into();
                }
            }
        }
    }

    fn words(&self, settings: &Settings) -> Vec<OsString> {
        let mut words = Vec::new();
        for (key, values) in settings {
            let sort = self.sort(key);
            for value in values.iter().filter(|_| sort != Sort::Command) {
                let mut word = OsString::from(format!("--{key}"));
                if sort != Sort::Switch {
                    word.push("=");
                    word.push(value);
                }
                words.push(word);
            }
        }
        if let Some(command) = settings.get(COMMAND) {
            words.push("--".into());
            words.extend_from_slice(command);
        }
        words
    }
}

/// What clap has against some arguments, on one line and without its advice about `--help`.
pub fn complaint(error: &clap::Error) -> String {
    let text = error.to_string();
    let is_advice =
        |line: &&str| line.starts_with("Usage:") || line.starts_with("For more information");
    let lines = text.trim_start_matches("error: ").lines().map(str::trim);
    let lines = lines
        .take_while(|line| !is_advice(line))
        .filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join(" ")
}
