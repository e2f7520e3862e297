//! Options that several commands share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use crate::base::text;
use crate::instance::{self, Settings};
use crate::profile::Recipe;
use crate::search::trial::Runner;

#[derive(clap::Args)]
#[command(next_help_heading = "Faults")]
pub struct Faults {
    /// A built-in profile or a file (repeatable; the rules add up)
    #[arg(short, long = "profile", value_name = "NAME|FILE")]
    pub profiles: Vec<String>,
    /// A rule in YAML (repeatable)
    #[arg(long = "rule", value_name = "YAML", allow_hyphen_values = true)]
    pub rules: Vec<String>,
    /// Overrides the profile's seed; with none anywhere, one is drawn and printed
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Overrides every rule's probability: 0.15 or 15%
    #[arg(long, value_name = "P", value_parser = text::parse_probability)]
    pub probability: Option<f64>,
}

impl From<Faults> for Recipe {
    fn from(
        Faults {
            profiles,
            rules,
            seed,
            probability,
        }: Faults,
    ) -> Self {
        Self {
            profiles,
            rules,
            seed,
            probability,
        }
    }
}

#[derive(clap::Args)]
pub struct Place {
    /// The directory that names the proxy [default: $XDG_STATE_HOME/kubefault]
    #[arg(long, env = "KUBEFAULT_DIR", value_name = "DIR", help_heading = None::<&str>)]
    dir: Option<OsString>,
}

impl Place {
    pub fn path(&self) -> PathBuf {
        self.dir
            .as_ref()
            .filter(|dir| !dir.is_empty())
            .map_or_else(instance::default_path, Into::into)
    }
}

/// The command that `shrink` and `explore` run many times.
#[derive(clap::Args)]
#[command(next_help_heading = "Trials")]
pub struct Trials {
    /// A shell command to run before each trial, with no faults
    #[arg(long, value_name = "CMD")]
    before: Option<String>,
    /// A shell command that must pass after each trial, with no faults
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// When a trial has hung [default: derived from the run with no faults]
    #[arg(long, value_name = "D", value_parser = text::parse_duration)]
    timeout: Option<Duration>,
    /// For a command that does not end: stop it after this long, then --check
    #[arg(long = "for", value_name = "D", value_parser = text::parse_duration, conflicts_with = "timeout")]
    lifetime: Option<Duration>,
    /// The command under test
    #[arg(last = true, required = true, value_name = "CMD", help_heading = None::<&str>)]
    command: Vec<OsString>,
}

impl Trials {
    pub fn into_runner(self, settings: &Settings) -> Result<Runner, Box<dyn std::error::Error>> {
        if settings.journal.is_some() {
            return Err("each trial has a journal of its own; leave out --journal".into());
        }
        let Self {
            before,
            check,
            timeout,
            lifetime,
            command,
        } = self;
        let (executable, scratch) = (
            std::env::current_exe()?,
            tempfile::Builder::new().prefix("kubefault-").tempdir()?,
        );
        Ok(Runner {
            executable,
            proxy_flags: settings.to_flags(),
            command,
            before,
            check,
            timeout,
            lifetime,
            scratch,
            running: Mutex::new(Some(Vec::new())),
        })
    }
}

pub fn positive(text: &str) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|n| *n > 0)
        .ok_or("write a whole number, 1 or more".into())
}
