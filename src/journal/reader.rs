//! Reads a journal, including one that a kill cut short.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::de::{Deserializer, Visitor};
use serde::{Deserialize, Serialize};

use super::{
    ConnectionRecord, EndRecord, EventRecord, FORMAT, FaultRecord, Note, ProcessRecord,
    RequestRecord, StartRecord, StepRecord,
};
use crate::base::file;
use crate::base::node::Node;
use crate::profile::{Fault, Profile, Rule};

/// Far above a line that holds the largest profile.
const MAX_LINE: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("{0} is not a kubefault journal; `kubefault run --journal FILE` writes one")]
    NotAJournal(PathBuf),
    #[error(
        "{0} is a journal of format {1}, and this kubefault reads format {FORMAT}; use a later release"
    )]
    LaterFormat(PathBuf, u64),
    #[error("{0}:{1}: {2}")]
    Line(PathBuf, usize, String),
}

#[derive(Default)]
pub struct Journal {
    /// Never empty.
    pub epochs: Vec<Epoch>,
    pub firings: Vec<RecordedFiring>,
    /// In the order that they started, as are the connections.
    pub requests: Vec<RequestRecord<Text>>,
    pub connections: Vec<ConnectionRecord<Text>>,
    pub events: Vec<EventRecord<Text>>,
    pub processes: Vec<ProcessRecord>,
    pub steps: Vec<StepRecord>,
    pub notes: Vec<Note>,
    /// `None` if the journal was cut short.
    pub end: Option<EndRecord>,
}

pub struct Epoch {
    pub start: StartRecord,
    pub profile: Profile,
}

pub struct RecordedFiring {
    pub record: FaultRecord<Text>,
    pub faults: Vec<Fault>,
}

impl Journal {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|cause| file::Error::Read(path.into(), cause))?;
        Self::parse(path, BufReader::with_capacity(1 << 16, file))
    }

    pub fn parse(path: &Path, mut input: impl BufRead) -> Result<Self, Error> {
        let (mut journal, mut line) = (Self::default(), Vec::new());
        for number in 1.. {
            line.clear();
            let read = input.by_ref().take(MAX_LINE).read_until(b'\n', &mut line);
            if read.map_err(|cause| file::Error::Read(path.into(), cause))? == 0 {
                break;
            }
            let text = line
                .strip_prefix(b"\xef\xbb\xbf")
                .unwrap_or(&line)
                .trim_ascii();
            match journal.add(text) {
                Err(Problem::LaterFormat(format)) => {
                    return Err(Error::LaterFormat(path.into(), format));
                }
                Err(_) if journal.epochs.is_empty() => break,
                // Only a last line can lack its newline.
                Err(Problem::Malformed(cause)) if line.ends_with(b"\n") => {
                    return Err(Error::Line(path.into(), number, cause));
                }
                _ => {}
            }
        }
        SEEN.take();
        journal
            .requests
            .sort_unstable_by_key(|request| request.request);
        journal
            .connections
            .sort_unstable_by_key(|connection| connection.conn);
        if journal.epochs.is_empty() {
            Err(Error::NotAJournal(path.into()))
        } else {
            Ok(journal)
        }
    }

    pub fn start(&self) -> &StartRecord {
        &self.epochs[0].start
    }

    pub fn request(&self, id: u64) -> Option<&RequestRecord<Text>> {
        self.requests
            .binary_search_by_key(&id, |request| request.request)
            .ok()
            .map(|index| &self.requests[index])
    }

    pub fn connection(&self, id: u64) -> Option<&ConnectionRecord<Text>> {
        self.connections
            .binary_search_by_key(&id, |connection| connection.conn)
            .ok()
            .map(|index| &self.connections[index])
    }

    pub fn epoch(&self, number: u64) -> Option<&Epoch> {
        self.epochs
            .binary_search_by_key(&number, |epoch| epoch.start.epoch)
            .ok()
            .map(|index| &self.epochs[index])
    }

    pub fn rule_of(&self, firing: &RecordedFiring) -> Option<&Rule> {
        self.epoch(firing.record.epoch)?
            .profile
            .rule(&firing.record.rule)
    }

    /// The time of the last thing recorded.
    pub fn duration(&self) -> f64 {
        let times = self
            .requests
            .iter()
            .map(|request| request.t)
            .chain(self.connections.iter().map(|connection| connection.t));
        times
            .chain(self.firings.iter().map(|firing| firing.record.t))
            .chain(self.end.map(|end| end.t))
            .fold(0.0, f64::max)
    }

    fn add(&mut self, line: &[u8]) -> Result<(), Problem> {
        #[derive(Deserialize)]
        struct Envelope {
            r#type: String,
            format: Option<u64>,
        }
        let started = !self.epochs.is_empty();
        // Nearly every line is a request, and is spared being parsed twice.
        let kind = match line {
            [] => return Ok(()),
            _ if line.starts_with(br#"{"type":"request""#) => "request".into(),
            _ => match serde_json::from_slice(line)? {
                Envelope {
                    format: Some(format),
                    ..
                } if format > FORMAT => return Err(Problem::LaterFormat(format)),
                envelope => std::borrow::Cow::from(envelope.r#type),
            },
        };
        match (&*kind, started) {
            ("start", false) | ("switch", true) => {
                let start: StartRecord = serde_json::from_slice(line)?;
                let profile = Profile::read(&Node::root(&start.profile), None)
                    .map_err(|e| Problem::Malformed(e.message))?;
                self.epochs.push(Epoch { start, profile });
            }
            ("start", true) | (_, false) => {
                return Err(Problem::Malformed(
                    "a second journal starts here; keep each in its own file".into(),
                ));
            }
            ("fault", _) => {
                let record: FaultRecord<Text> = serde_json::from_slice(line)?;
                let faults = Fault::read_list(&Node::root(&record.fault))
                    .map_err(|e| Problem::Malformed(e.message))?;
                self.firings.push(RecordedFiring { record, faults });
            }
            ("request", _) => self.requests.push(serde_json::from_slice(line)?),
            ("connection", _) => self.connections.push(serde_json::from_slice(line)?),
            ("event", _) => self.events.push(serde_json::from_slice(line)?),
            ("process", _) => self.processes.push(serde_json::from_slice(line)?),
            ("step", _) => self.steps.push(serde_json::from_slice(line)?),
            ("note", _) => self.notes.push(serde_json::from_slice(line)?),
            ("end", _) => self.end = Some(serde_json::from_slice(line)?),
            // A release may add types without a new format.
            _ => {}
        }
        Ok(())
    }
}

enum Problem {
    Malformed(String),
    LaterFormat(u64),
}

impl From<serde_json::Error> for Problem {
    fn from(cause: serde_json::Error) -> Self {
        Self::Malformed(format!(
            "this line is not a journal record: {}",
            cause.to_string().replace("line 1 ", "")
        ))
    }
}

/// A string that equal strings of one journal share, since a million lines hold few distinct ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Rc<str>);

thread_local! {
    static SEEN: RefCell<HashSet<Rc<str>>> = RefCell::default();
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Sharer;
        impl Visitor<'_> for Sharer {
            type Value = Text;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E>(self, text: &str) -> Result<Text, E> {
                Ok(Text(SEEN.with_borrow_mut(|seen| {
                    seen.get(text).cloned().unwrap_or_else(|| {
                        let shared: Rc<str> = text.into();
                        seen.insert(shared.clone());
                        shared
                    })
                })))
            }
        }
        input.deserialize_str(Sharer)
    }
}
