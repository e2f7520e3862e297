//! The release numbers of etcd and Kubernetes.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReleaseNumber {
    major: u32,
    minor: u32,
    patch: u32,
}

impl ReleaseNumber {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self {
            major,
            minor,
            patch,
        }
    }

    /// Reads `1.34.1` or `v1.34.1`, passing over a builder's suffix such as `-dirty` or `+k3s1`.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text
            .trim_start_matches(['v', 'V'])
            .split(['-', '+'])
            .next()?;
        let numbers: Vec<&str> = numbers.split('.').collect();
        let [major, minor, patch] = numbers[..] else {
            return None;
        };
        Some(Self::new(
            major.parse().ok()?,
            minor.parse().ok()?,
            patch.parse().ok()?,
        ))
    }

    /// Such as `1.34`.
    pub fn series(self) -> String {
        format!("{}.{}", self.major, self.minor)
    }

    pub fn same_series(self, other: Self) -> bool {
        self.major == other.major && self.minor == other.minor
    }
}

impl fmt::Display for ReleaseNumber {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
