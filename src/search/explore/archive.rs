//! The files that hold evidence: gzipped JSON, each of which says its format.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::file;

pub const EXTENSION: &str = "json.gz";
const FORMAT: u64 = 1;
const MAX_UNPACKED_MIB: u64 = 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] file::Error),
    #[error("{0} is not evidence that this kubefault can read: {1}")]
    Malformed(PathBuf, #[source] serde_json::Error),
    #[error(
        "{0} is evidence of format {1}, and this kubefault reads format {FORMAT}; use a later release"
    )]
    LaterFormat(PathBuf, u64),
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    evidence: u64,
    contents: T,
}

pub fn write(path: &Path, contents: &impl Serialize) -> Result<(), file::Error> {
    let packed = pack(contents).map_err(|cause| file::Error::Write(path.into(), cause))?;
    file::write(path, packed)
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let limit = MAX_UNPACKED_MIB << 20;
    let json = unpack(path, limit + 1).map_err(|cause| file::Error::Read(path.into(), cause))?;
    if json.len() as u64 > limit {
        return Err(file::Error::TooLarge(path.into(), MAX_UNPACKED_MIB).into());
    }
    let malformed = |cause| Error::Malformed(path.into(), cause);
    let outline: Envelope<serde::de::IgnoredAny> =
        serde_json::from_slice(&json).map_err(malformed)?;
    if outline.evidence > FORMAT {
        return Err(Error::LaterFormat(path.into(), outline.evidence));
    }
    let envelope: Envelope<T> = serde_json::from_slice(&json).map_err(malformed)?;
    Ok(envelope.contents)
}

fn pack(contents: &impl Serialize) -> io::Result<Vec<u8>> {
    let envelope = Envelope {
        evidence: FORMAT,
        contents,
    };
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&serde_json::to_vec(&envelope)?)?;
    encoder.finish()
}

fn unpack(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let mut json = Vec::new();
    let decoder = GzDecoder::new(File::open(path)?);
    decoder.take(most).read_to_end(&mut json)?;
    Ok(json)
}
