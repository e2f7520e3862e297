//! A gzipped watch: a run of gzip members, inflated a bounded step at a time.

use std::io::Write;

use flate2::write::GzEncoder;
use flate2::{Compression, Decompress, DecompressError, FlushDecompress, Status};

const STEP: usize = 32 << 10;

/// `None` between members.
#[derive(Default)]
pub struct Inflater(Option<Decompress>);

impl Inflater {
    pub fn between_members(&self) -> bool {
        self.0.is_none()
    }

    /// How much of `input` it used and what came out. With neither, it needs more input.
    pub fn step(&mut self, input: &[u8]) -> Result<(usize, Vec<u8>), DecompressError> {
        if input.is_empty() && self.0.is_none() {
            return Ok((0, Vec::new()));
        }
        let member = self.0.get_or_insert_with(|| Decompress::new_gzip(15));
        let (before, mut plain) = (member.total_in(), Vec::with_capacity(STEP));
        let status = member.decompress_vec(input, &mut plain, FlushDecompress::Sync)?;
        let used = (member.total_in() - before) as usize;
        if status == Status::StreamEnd {
            self.0 = None;
        }
        Ok((used, plain))
    }
}

pub fn member(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    // Without the flush, Go holds the data back until the next member begins. A Vec takes every write.
    _ = encoder.write_all(plain).and_then(|()| encoder.flush());
    encoder.finish().unwrap_or_default()
}
