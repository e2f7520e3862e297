//! Reads and writes gzip. A gzipped watch is a run of members, one for each flush.

use std::borrow::Cow;
use std::io::{Read, Write};

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use flate2::{Compression, Decompress, DecompressError, FlushDecompress, Status};

/// The most that one step inflates, so that a small input cannot make a huge allocation.
const MAX_STEP: usize = 32 << 10;
/// The largest window that gzip allows: 2^15 bytes.
const WINDOW_BITS: u8 = 15;

#[derive(Default)]
pub struct Inflater {
    /// It is `None` between members.
    member: Option<Decompress>,
}

/// The result of one step.
pub struct Inflated {
    /// How much of the input was read.
    pub used: usize,
    pub plain: Vec<u8>,
}

impl Inflater {
    pub fn between_members(&self) -> bool {
        self.member.is_none()
    }

    /// Inflates some of `input`. Returns `None` if it can do nothing without more.
    pub fn step(&mut self, input: &[u8]) -> Result<Option<Inflated>, DecompressError> {
        if input.is_empty() && self.between_members() {
            return Ok(None);
        }
        let member = self
            .member
            .get_or_insert_with(|| Decompress::new_gzip(WINDOW_BITS));
        let before = member.total_in();
        let mut plain = Vec::with_capacity(MAX_STEP);
        let status = member.decompress_vec(input, &mut plain, FlushDecompress::Sync)?;
        let used = (member.total_in() - before) as usize;
        if status == Status::StreamEnd {
            self.member = None;
        }
        if used == 0 && plain.is_empty() {
            return Ok(None);
        }
        Ok(Some(Inflated { used, plain }))
    }
}

/// The plain form of a whole body, unless it is not valid gzip or inflates to more than `limit`.
pub fn plain(body: &[u8], gzipped: bool, limit: usize) -> Option<Cow<'_, [u8]>> {
    if !gzipped {
        return Some(body.into());
    }
    let mut plain = Vec::new();
    MultiGzDecoder::new(body)
        .take(limit as u64 + 1)
        .read_to_end(&mut plain)
        .ok()?;
    (plain.len() <= limit).then_some(plain.into())
}

/// Compresses `plain` as one whole member.
pub fn member(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    // Writing to a Vec cannot fail.
    _ = encoder.write_all(plain);
    // Without this flush, Go holds the data back until the next member begins.
    _ = encoder.flush();
    encoder.finish().unwrap_or_default()
}
