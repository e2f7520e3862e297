//! Made-up addresses, from ranges that are reserved and lead nowhere (RFC 2544 and RFC 5737).

use std::collections::BTreeSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::cluster::{name_of, namespace_of};

pub const NODE_ADDRESS: &str = "192.0.2.1";
pub const PODS: &str = "198.18";
pub const LOAD_BALANCERS: &str = "198.19";

/// The address in a /16 that the object's name points to, or the next one that is free.
pub fn choose<'a>(
    network: &str,
    object: &Value,
    taken: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let taken: BTreeSet<&str> = taken.collect();
    let [high, low, ..] = digest_of_name(object);
    let first = u16::from_be_bytes([high, low]);
    for step in 0..=u16::MAX {
        let [third, fourth] = first.wrapping_add(step).to_be_bytes();
        let address = format!("{network}.{third}.{fourth}");
        if !taken.contains(address.as_str()) {
            return Some(address);
        }
    }
    None
}

pub fn digest_of_name(object: &Value) -> [u8; 32] {
    Sha256::digest(format!("{}/{}", namespace_of(object), name_of(object))).into()
}
