//! `stale`: remembers each caller's last answer to each read.

use std::hash::Hash;
use std::sync::{Arc, Mutex};

use siphasher::sip128::{Hasher128, SipHasher24};

use super::budget::{Budget, BudgetShare};
use super::recent::Recent;
use crate::base::lock;
use crate::wire::head::Head;

/// Past this, the oldest answers are forgotten.
const MAX_BYTES: usize = 64 << 20;
/// What an entry costs beyond its head and body.
const OVERHEAD: usize = 512;

/// A whole response from the upstream.
pub struct StoredResponse {
    pub head: Head,
    pub body: Vec<u8>,
    _lease: BudgetShare,
}

impl StoredResponse {
    /// Returns `None` if `budget` has no room for it.
    pub fn copy(head: &Head, body: &[u8], budget: &Budget) -> Option<Self> {
        let mut lease = BudgetShare::default();
        if !lease.resize(budget, body.len()) {
            return None;
        }
        Some(Self {
            head: head.clone(),
            body: body.into(),
            _lease: lease,
        })
    }
}

pub struct Cache {
    /// This is secret, so that no caller can craft a read that collides with another's.
    hash_key: [u8; 16],
    /// Responses by the hash of who read what.
    responses: Mutex<Recent<u128, Arc<StoredResponse>>>,
}

impl Default for Cache {
    fn default() -> Self {
        let mut hash_key = [0; 16];
        _ = getrandom::fill(&mut hash_key);
        Self {
            hash_key,
            responses: Mutex::new(Recent::new(MAX_BYTES)),
        }
    }
}

impl Cache {
    /// Stores `fresh` and returns the response before it to the same read by the same caller.
    pub fn swap(
        &self,
        request: &Head,
        certificate: &[u8],
        fresh: StoredResponse,
    ) -> Option<Arc<StoredResponse>> {
        let read = self.identify(request, certificate);
        let weight = fresh.head.size() + fresh.body.len() + OVERHEAD;
        lock(&self.responses).insert(read, Arc::new(fresh), weight)
    }

    fn identify(&self, request: &Head, certificate: &[u8]) -> u128 {
        let mut fields = Vec::new();
        for (name, value) in request.fields() {
            let name = name.to_ascii_lowercase();
            if decides_the_answer(&name) {
                fields.push((name, value));
            }
        }
        fields.sort();
        let mut hasher = SipHasher24::new_with_key(&self.hash_key);
        certificate.hash(&mut hasher);
        fields.hash(&mut hasher);
        hasher.finish128().as_u128()
    }
}

/// Whether a header says what is read, in which encoding, or by whom.
fn decides_the_answer(name: &[u8]) -> bool {
    matches!(
        name,
        b":path" | b"accept" | b"accept-encoding" | b"authorization" | b"cookie"
    ) || name.starts_with(b"impersonate-")
        || name.starts_with(b"x-remote-")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stores a body of `size` bytes, and returns the size of the one before.
    fn swap(cache: &Cache, header: (&str, &str), certificate: &[u8], size: usize) -> Option<usize> {
        let mut request = Head::new();
        request.push(header.0, header.1);
        let fresh = StoredResponse::copy(&Head::new(), &vec![0; size], &Budget::of_mib(8)).unwrap();
        let previous = cache.swap(&request, certificate, fresh)?;
        Some(previous.body.len())
    }

    #[test]
    fn no_caller_gets_the_answer_of_another() {
        let cache = Cache::default();
        assert_eq!(swap(&cache, ("Authorization", "a"), b"", 1), None);
        assert_eq!(swap(&cache, ("Authorization", "b"), b"", 2), None);
        assert_eq!(swap(&cache, ("Authorization", "a"), b"cert", 3), None);
        assert_eq!(swap(&cache, ("Impersonate-User", "a"), b"", 4), None);
        assert_eq!(swap(&cache, ("Impersonate-User", "b"), b"", 5), None);
        assert_eq!(swap(&cache, ("authorization", "a"), b"", 6), Some(1));
    }

    #[test]
    fn the_oldest_answers_make_room() {
        let cache = Cache::default();
        for path in 0..9 {
            swap(&cache, (":path", &path.to_string()), b"", 8 << 20);
        }
        assert_eq!(swap(&cache, (":path", "0"), b"", 0), None);
        assert_eq!(swap(&cache, (":path", "8"), b"", 0), Some(8 << 20));
    }
}
