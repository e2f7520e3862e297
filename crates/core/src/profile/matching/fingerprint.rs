//! A quick first test, which spares a request most of the rules in a long profile.

use super::glob::Glob;
use super::subject::RequestFacts;

/// The parts of a request that a fingerprint knows.
#[derive(Clone, Copy)]
pub enum NamedPart {
    Resource,
    Subresource,
    Namespace,
    Name,
}

/// For each [`NamedPart`] of a request, the bit that stands for its value.
pub struct Fingerprint([u128; 4]);

/// What a match demands of a fingerprint. Traffic that passes must still be matched in full.
pub struct Prefilter {
    part: NamedPart,
    bits: u128,
}

impl Fingerprint {
    /// With no request, it passes every filter.
    pub fn of(request: Option<&impl RequestFacts>) -> Self {
        let Some(request) = request else {
            return Self([u128::MAX; 4]);
        };
        Self([
            bit_for(request.resource()),
            bit_for(request.subresource()),
            bit_for(request.namespace()),
            bit_for(request.name()),
        ])
    }
}

impl Prefilter {
    pub(super) const OPEN: Self = Self {
        part: NamedPart::Resource,
        bits: u128::MAX,
    };

    /// `None` if one of the globs has a `*`, and so could match any value.
    pub(super) fn of<'a>(part: NamedPart, globs: impl Iterator<Item = &'a Glob>) -> Option<Self> {
        let mut bits = 0;
        for glob in globs {
            bits |= bit_for(glob.literal()?);
        }
        Some(Self { part, bits })
    }

    pub fn admits(&self, fingerprint: &Fingerprint) -> bool {
        self.bits & fingerprint.0[self.part as usize] != 0
    }
}

fn bit_for(value: &str) -> u128 {
    let mut hash = 0u8;
    for byte in value.bytes() {
        hash = hash.wrapping_mul(31).wrapping_add(byte);
    }
    1 << (hash % 128)
}
