//! `stale`: remembers each caller's last answer to each read.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use siphasher::sip128::{Hasher128, SipHasher24};

use crate::base::lock;
use crate::wire::head::Head;

const MAX_BYTES: usize = 64 << 20;
/// What an entry costs beyond its head and body.
const OVERHEAD: usize = 512;

pub struct Answer {
    pub head: Head,
    pub body: Vec<u8>,
}

pub struct Cache {
    /// Secret, so that no caller can craft a read that collides with another's.
    hash_key: [u8; 16],
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    by_read: HashMap<u128, (u64, Arc<Answer>)>,
    by_age: BTreeMap<u64, u128>,
    stored: u64,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Self {
        let mut hash_key = [0; 16];
        _ = getrandom::fill(&mut hash_key);
        Self {
            hash_key,
            entries: Mutex::default(),
        }
    }
}

impl Cache {
    /// Stores `fresh` and returns the answer before it to the same read by the same caller.
    pub fn swap(&self, request: &Head, certificate: &[u8], fresh: Answer) -> Option<Arc<Answer>> {
        let mut hasher = SipHasher24::new_with_key(&self.hash_key);
        certificate.hash(&mut hasher);
        let mut fields: Vec<_> = request
            .fields()
            .map(|(name, value)| (name.to_ascii_lowercase(), value))
            .collect();
        fields.retain(|(name, _)| {
            matches!(
                &name[..],
                b":path" | b"accept" | b"accept-encoding" | b"authorization" | b"cookie"
            ) || name.starts_with(b"impersonate-")
                || name.starts_with(b"x-remote-")
        });
        fields.sort();
        fields.hash(&mut hasher);
        let read = hasher.finish128().as_u128();

        let entries = &mut *lock(&self.entries);
        let previous = entries.remove(read);
        entries.stored += 1;
        entries.bytes += fresh.weight();
        entries.by_age.insert(entries.stored, read);
        entries
            .by_read
            .insert(read, (entries.stored, Arc::new(fresh)));
        while entries.bytes > MAX_BYTES
            && let Some((_, oldest)) = entries.by_age.pop_first()
        {
            entries.remove(oldest);
        }
        previous
    }
}

impl Entries {
    fn remove(&mut self, read: u128) -> Option<Arc<Answer>> {
        let (age, answer) = self.by_read.remove(&read)?;
        self.by_age.remove(&age);
        self.bytes -= answer.weight();
        Some(answer)
    }
}

impl Answer {
    fn weight(&self) -> usize {
        self.head.size() + self.body.len() + OVERHEAD
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn swap(cache: &Cache, field: (&str, &str), certificate: &[u8], size: usize) -> Option<usize> {
        let mut request = Head::new();
        request.push(field.0, field.1);
        cache
            .swap(
                &request,
                certificate,
                Answer {
                    head: Head::new(),
                    body: vec![0; size],
                },
            )
            .map(|answer| answer.body.len())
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
        (0..9).for_each(|path| _ = swap(&cache, (":path", &path.to_string()), b"", 8 << 20));
        assert!(cache.entries.lock().unwrap().bytes <= MAX_BYTES);
        assert_eq!(
            (
                swap(&cache, (":path", "0"), b"", 0),
                swap(&cache, (":path", "8"), b"", 0)
            ),
            (None, Some(8 << 20))
        );
    }
}
