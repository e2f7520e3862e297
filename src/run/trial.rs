//! A run that a search has ordered: one request to a process of its own, and one reply.
//!
//! Both are private files, since a command may hold a credential, and both hold the values of Secrets.

use std::path::{Path, PathBuf};

use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::observed::Ended;
use super::session::Session;
use super::spec::RunSpec;
use crate::base::file;
use crate::observe::Guide;
use crate::oracle::Secrets;
use crate::profile::Mode;

const FILE_LIMIT_MIB: u64 = 1024;

#[derive(Serialize, Deserialize)]
pub struct TrialRequest {
    pub spec: RunSpec,
    pub guide: Guide,
    pub reply_to: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct TrialReply {
    /// How the run ended, or why it could not be made.
    pub result: Result<Ended, String>,
    /// The values that passed through the proxy, and those that the oracle saw.
    pub secrets: Secrets,
    /// Whether a Secret may have passed that neither could read.
    pub may_lack_secrets: bool,
    /// When the journal's clock began.
    pub began: SystemTime,
}

impl TrialRequest {
    pub fn read(path: &Path) -> Result<Self, file::Error> {
        read_json(path)
    }

    pub fn write(&self, path: &Path) -> Result<(), file::Error> {
        write_json(path, self)
    }

    pub fn read_reply(&self) -> Result<TrialReply, file::Error> {
        read_json(&self.reply_to)
    }

    /// Makes the run, and writes the reply.
    pub fn answer(self) -> Result<(), file::Error> {
        write_json(&self.reply_to, &make_run(self.spec, &self.guide))
    }
}

fn make_run(spec: RunSpec, guide: &Guide) -> TrialReply {
    let mut secrets = guide.secrets.clone();
    let is_blind = spec.proxy.mode == Mode::Passthrough;
    let mut session = match Session::start(spec) {
        Ok(session) => session,
        Err(cause) => {
            return TrialReply {
                result: Err(cause.to_string()),
                secrets,
                may_lack_secrets: false,
                began: SystemTime::now(),
            };
        }
    };
    session.proxy().collect_secret_values();
    let result = session.play(guide);
    if let Ok(ended) = &result {
        secrets.absorb(&ended.secrets);
    }
    for value in session.proxy().secret_values() {
        secrets.add_value(&value);
    }
    // The oracle reads every Secret for itself.
    let is_observed = result.as_ref().is_ok_and(|it| it.observation.is_some());
    let has_missed = is_blind || session.proxy().has_missed_secret_values();
    TrialReply {
        result: result.map_err(|cause| cause.to_string()),
        secrets,
        may_lack_secrets: has_missed && !is_observed,
        began: SystemTime::now() - session.proxy().now(),
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, file::Error> {
    let json = file::read(path, FILE_LIMIT_MIB)?;
    serde_json::from_slice(&json).map_err(|cause| file::Error::Read(path.into(), cause.into()))
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<(), file::Error> {
    let json = serde_json::to_vec(value);
    let json = json.map_err(|cause| file::Error::Write(path.into(), cause.into()))?;
    file::write_private(path, json)
}
