//! Reads a journal one record at a time, including one that a kill cut short.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::record::{
    ConnectionRecord, EndRecord, EventRecord, FORMAT, FaultRecord, Note, ProcessRecord,
    RequestRecord, StartRecord, StepRecord, TallyRecord,
};
use super::text::Text;
use crate::base::file;
use crate::base::node::Node;
use crate::profile::{Fault, Profile};

/// Far above a line that holds the largest profile.
const MAX_LINE_BYTES: u64 = 64 << 20;
const READ_BUFFER_BYTES: usize = 64 << 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Reader<R> {
    path: PathBuf,
    input: R,
    line: Vec<u8>,
    line_number: usize,
    bytes_read: u64,
    /// Whether the `start` record has been read.
    started: bool,
}

/// A request that has been read.
pub type RecordedRequest = RequestRecord<Text>;

/// A record that has been read.
pub enum Entry {
    /// A `start` or a `switch`.
    Epoch(Epoch),
    Firing(RecordedFiring),
    Request(RequestRecord<Text>),
    Connection(ConnectionRecord<Text>),
    Event(EventRecord<Text>),
    Process(ProcessRecord),
    Step(StepRecord),
    Tally(TallyRecord),
    Note(Note),
    End(EndRecord),
}

/// The time from the start or a switch to the next switch, and the profile in force during it.
#[derive(Clone)]
pub struct Epoch {
    pub start: StartRecord,
    pub profile: Profile,
}

#[derive(Clone)]
pub struct RecordedFiring {
    pub record: FaultRecord<Text>,
    pub faults: Vec<Fault>,
}

/// A record's `type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Start,
    Switch,
    Fault,
    Request,
    Connection,
    Event,
    Process,
    Step,
    Tally,
    Note,
    End,
    /// A later release may add types without changing the format.
    #[serde(other)]
    Unknown,
}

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

/// What is wrong with one line.
enum BadLine {
    Malformed(String),
    LaterFormat(u64),
}

impl Reader<BufReader<std::io::Take<File>>> {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_prefix(path, u64::MAX)
    }

    /// Reads only the first `length` bytes, so that a second reading of a journal that is still
    /// being written sees what the first did.
    pub fn open_prefix(path: &Path, length: u64) -> Result<Self, Error> {
        let file = File::open(path).map_err(|cause| file::Error::Read(path.into(), cause))?;
        let input = BufReader::with_capacity(READ_BUFFER_BYTES, file.take(length));
        Ok(Self::new(path, input))
    }
}

impl<R: BufRead> Reader<R> {
    /// `path` is only for messages.
    pub fn new(path: &Path, input: R) -> Self {
        Self {
            path: path.into(),
            input,
            line: Vec::new(),
            line_number: 0,
            bytes_read: 0,
            started: false,
        }
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// The next record of a `wanted` kind, or `None` at the end. The others are not parsed.
    pub fn next(&mut self, wanted: impl Fn(Kind) -> bool) -> Result<Option<Entry>, Error> {
        while self.read_line()? {
            match self.parse_line(&wanted) {
                Ok(Some(entry)) => return Ok(Some(entry)),
                Ok(None) => {}
                Err(BadLine::LaterFormat(format)) => {
                    return Err(Error::LaterFormat(self.path.clone(), format));
                }
                Err(BadLine::Malformed(_)) if !self.started => break,
                Err(BadLine::Malformed(cause)) if self.line.ends_with(b"\n") => {
                    return Err(Error::Line(self.path.clone(), self.line_number, cause));
                }
                // A line with no newline is the last, which a kill left half written.
                Err(BadLine::Malformed(_)) => {}
            }
        }
        if self.started {
            Ok(None)
        } else {
            Err(Error::NotAJournal(self.path.clone()))
        }
    }

    /// Returns false at the end of the input.
    fn read_line(&mut self) -> Result<bool, Error> {
        self.line.clear();
        self.line_number += 1;
        let length = (&mut self.input)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut self.line)
            .map_err(|cause| file::Error::Read(self.path.clone(), cause))?;
        self.bytes_read += length as u64;
        Ok(length > 0)
    }

    fn parse_line(&mut self, wanted: impl Fn(Kind) -> bool) -> Result<Option<Entry>, BadLine> {
        let line = self.line.strip_prefix(BYTE_ORDER_MARK);
        let line = line.unwrap_or(&self.line).trim_ascii();
        if line.is_empty() {
            return Ok(None);
        }
        let kind = kind_of(line)?;
        if kind == Kind::Start && self.started {
            return Err(BadLine::Malformed(
                "a second journal starts here; keep each in its own file".into(),
            ));
        }
        if kind != Kind::Start && !self.started {
            return Err(BadLine::Malformed("no `start` comes before this".into()));
        }
        let entry = if wanted(kind) {
            parse(kind, line)?
        } else {
            None
        };
        self.started = true;
        Ok(entry)
    }
}

fn kind_of(line: &[u8]) -> Result<Kind, BadLine> {
    // Nearly every line is one of these, and as we write it, so it need not be parsed twice.
    const COMMON: [(&[u8], Kind); 3] = [
        (br#"{"type":"request""#, Kind::Request),
        (br#"{"type":"event""#, Kind::Event),
        (br#"{"type":"connection""#, Kind::Connection),
    ];
    for (prefix, kind) in COMMON {
        if line.starts_with(prefix) {
            return Ok(kind);
        }
    }

    #[derive(Deserialize)]
    struct Envelope {
        r#type: Kind,
        format: Option<u64>,
    }
    let envelope: Envelope = serde_json::from_slice(line)?;
    match envelope.format {
        Some(format) if format > FORMAT => Err(BadLine::LaterFormat(format)),
        _ => Ok(envelope.r#type),
    }
}

fn parse(kind: Kind, line: &[u8]) -> Result<Option<Entry>, BadLine> {
    // Given bytes, the parser would check each string and key by itself, which is slower.
    let line = str::from_utf8(line).map_err(|_| {
        BadLine::Malformed("this line is not a journal record: it is not UTF-8".into())
    })?;
    let entry = match kind {
        Kind::Start | Kind::Switch => {
            let start: StartRecord = serde_json::from_str(line)?;
            let profile = Profile::read(&Node::root(&start.profile), None)
                .map_err(|invalid| BadLine::Malformed(invalid.message))?;
            Entry::Epoch(Epoch { start, profile })
        }
        Kind::Fault => {
            let record: FaultRecord<Text> = serde_json::from_str(line)?;
            let faults = Fault::read_list(&Node::root(&record.fault))
                .map_err(|invalid| BadLine::Malformed(invalid.message))?;
            Entry::Firing(RecordedFiring { record, faults })
        }
        Kind::Request => Entry::Request(serde_json::from_str(line)?),
        Kind::Connection => Entry::Connection(serde_json::from_str(line)?),
        Kind::Event => Entry::Event(serde_json::from_str(line)?),
        Kind::Process => Entry::Process(serde_json::from_str(line)?),
        Kind::Step => Entry::Step(serde_json::from_str(line)?),
        Kind::Tally => Entry::Tally(serde_json::from_str(line)?),
        Kind::Note => Entry::Note(serde_json::from_str(line)?),
        Kind::End => Entry::End(serde_json::from_str(line)?),
        Kind::Unknown => return Ok(None),
    };
    Ok(Some(entry))
}

impl From<serde_json::Error> for BadLine {
    fn from(cause: serde_json::Error) -> Self {
        // The parser sees one line at a time, so its own line number would mislead.
        let cause = cause.to_string().replace("line 1 ", "");
        Self::Malformed(format!("this line is not a journal record: {cause}"))
    }
}
