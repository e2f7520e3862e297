//! The files of `profiles/symptoms`, as they are written. Each begins by saying what its keys mean.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::yaml::{self, Dialect, Document};
use crate::profile;

/// These files are compiled in, so each of these is a mistake in this repository.
#[derive(Debug, thiserror::Error)]
pub enum CatalogueError {
    #[error(transparent)]
    Syntax(#[from] yaml::Error),
    #[error("{file} has the wrong shape: {source}")]
    Shape {
        file: &'static str,
        source: serde_json::Error,
    },
    #[error("the catalogue of symptoms names `{0}`, which is not in causes.yaml")]
    UnknownCause(String),
    #[error(transparent)]
    BuiltIn(#[from] profile::Error),
}

pub struct SymptomFiles {
    pub causes: Vec<CauseEntry>,
    pub phrases: PhraseLists,
    pub measured: Measurements,
    pub upstream: Vec<UpstreamEntry>,
    pub beyond: Vec<BeyondEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CauseEntry {
    pub name: String,
    pub rule: Option<String>,
    #[serde(default)]
    pub flags: Vec<String>,
    #[serde(default)]
    pub twice: bool,
    #[serde(default)]
    pub what: String,
    pub when: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PhraseLists {
    pub telling: Vec<String>,
    pub vague: Vec<String>,
    pub traffic: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
pub struct Measurements {
    pub cases: Vec<MeasuredCase>,
}

#[derive(Deserialize)]
pub struct MeasuredCase {
    pub cause: String,
    /// The error, by the name of the client that printed it.
    pub prints: BTreeMap<String, String>,
}

/// Its maps lead from a phrase to the names of its causes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UpstreamEntry {
    pub from: String,
    #[serde(default)]
    pub telling: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub vague: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BeyondEntry {
    pub name: String,
    pub what: String,
    pub nearest: Option<String>,
    #[serde(default)]
    pub telling: Vec<String>,
    #[serde(default)]
    pub vague: Vec<String>,
}

macro_rules! embedded {
    ($file:literal) => {
        include_str!(concat!("../../../profiles/symptoms/", $file))
    };
}

impl SymptomFiles {
    pub fn read() -> Result<Self, CatalogueError> {
        Ok(Self {
            causes: from_yaml("causes.yaml", embedded!("causes.yaml"))?,
            phrases: from_yaml("phrases.yaml", embedded!("phrases.yaml"))?,
            measured: from_json("measured.json", embedded!("measured.json"))?,
            upstream: from_yaml("upstream.yaml", embedded!("upstream.yaml"))?,
            beyond: from_yaml("beyond.yaml", embedded!("beyond.yaml"))?,
        })
    }
}

fn from_yaml<T: DeserializeOwned>(file: &'static str, text: &str) -> Result<T, CatalogueError> {
    let document = Document::parse(file, text.as_bytes(), Dialect::Strict)?;
    T::deserialize(document.root().value).map_err(|source| CatalogueError::Shape { file, source })
}

fn from_json<T: DeserializeOwned>(file: &'static str, text: &str) -> Result<T, CatalogueError> {
    serde_json::from_str(text).map_err(|source| CatalogueError::Shape { file, source })
}
