//! Remembers the objects that clients have been shown, as digests, so that an update can be told
//! apart by the fields that it changes.
//!
//! Making a digest means parsing, and most resources are read but never updated. So their bodies
//! wait, unparsed, in a short queue, which is gone through when the first write to one arrives.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use super::gzip;
use super::recent::Recent;
use crate::base::lock;
use crate::k8s::object::{Digest, Encoded, KnownObject, Version};
use crate::k8s::request::Request;

/// A larger list is not remembered, because parsing it would hold up other traffic.
pub const MAX_SIGHTING: usize = 1 << 20;
const MAX_UNPARSED_BYTES: usize = 4 << 20;
/// What a queued body costs in memory beyond its bytes.
const UNPARSED_OVERHEAD: usize = 64;
/// At about 3 KiB for each version of a pod, this is some thousands of objects.
const MAX_DIGEST_BYTES: usize = 32 << 20;
/// A client chooses the names of resources, so even their number needs a bound.
const MAX_WRITTEN_RESOURCES: usize = 4096;

pub struct Sightings(Mutex<Memory>);

/// The resource whose objects a request reads or writes whole.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ResourceId {
    hash: u64,
    is_secret: bool,
}

/// A body that went to a client.
pub struct Sighting {
    pub resource: ResourceId,
    pub content: Content,
    pub bytes: Vec<u8>,
    pub gzipped: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Object,
    DeletedObject,
    List,
}

struct Memory {
    unparsed: VecDeque<Sighting>,
    unparsed_bytes: usize,
    /// The resources that have been written to, whose bodies are parsed at once.
    written: HashSet<ResourceId>,
    objects: Recent<u64, KnownObject>,
}

/// What a sighting says about one object. A deleted one has no version.
struct SeenObject {
    key: u64,
    version: Option<Arc<Version>>,
}

impl ResourceId {
    /// Returns `None` where bodies are not the resource's objects, as with a log or a Table.
    pub fn of(request: &Request) -> Option<Self> {
        let is_scale = match request.subresource() {
            "" | "status" | "finalize" | "approval" | "ephemeralcontainers" | "resize" => false,
            "scale" => true,
            _ => return None,
        };
        let preferred = request.head.text("accept").split(',').next().unwrap_or("");
        if !request.is_resource() || preferred.contains("as=") {
            return None;
        }
        Some(Self {
            hash: hash_of((request.group(), request.resource(), is_scale)),
            is_secret: request.is_about_secrets(),
        })
    }

    fn key(self, namespace: &str, name: &str) -> u64 {
        hash_of((self, namespace, name))
    }

    fn key_of(self, request: &Request) -> u64 {
        // To RBAC a namespace is within itself, but its metadata does not say so.
        if request.group().is_empty() && request.resource() == "namespaces" {
            return self.key("", request.name());
        }
        self.key(request.namespace(), request.name())
    }
}

impl Default for Sightings {
    fn default() -> Self {
        Self(Mutex::new(Memory {
            unparsed: VecDeque::new(),
            unparsed_bytes: 0,
            written: HashSet::new(),
            objects: Recent::new(MAX_DIGEST_BYTES),
        }))
    }
}

impl Sightings {
    /// With `needed`, a rule matches on changes, so nothing may be lost off the end of the queue.
    pub fn add(&self, sighting: Sighting, needed: bool) {
        // A Secret's values are never kept.
        if !needed && !sighting.resource.is_secret {
            let mut memory = lock(&self.0);
            if !memory.written.contains(&sighting.resource) {
                memory.enqueue(sighting);
                return;
            }
        }
        let objects = sighting.parse();
        lock(&self.0).learn(objects);
    }

    /// What has been seen of the object that `write` names.
    pub fn before_write(&self, resource: ResourceId, write: &Request) -> KnownObject {
        let mut memory = lock(&self.0);
        if !memory.written.contains(&resource) {
            memory.begin_parsing(resource);
        }
        memory
            .objects
            .get(resource.key_of(write))
            .cloned()
            .unwrap_or_default()
    }

    /// Remembers the result of a write that succeeded, and what it applied if it was an apply.
    pub fn after_write(
        &self,
        resource: ResourceId,
        write: &Request,
        result: Arc<Version>,
        applied: Option<Arc<Digest>>,
    ) {
        lock(&self.0).update(resource.key_of(write), |known| {
            known.add(result);
            if applied.is_some() {
                known.applied = applied;
            }
        });
    }
}

impl Memory {
    fn enqueue(&mut self, sighting: Sighting) {
        self.unparsed_bytes += sighting.weight();
        self.unparsed.push_back(sighting);
        while self.unparsed_bytes > MAX_UNPARSED_BYTES
            && let Some(oldest) = self.unparsed.pop_front()
        {
            self.unparsed_bytes -= oldest.weight();
        }
    }

    fn begin_parsing(&mut self, resource: ResourceId) {
        if self.written.len() < MAX_WRITTEN_RESOURCES {
            self.written.insert(resource);
        }
        for sighting in std::mem::take(&mut self.unparsed) {
            if sighting.resource == resource {
                self.unparsed_bytes -= sighting.weight();
                self.learn(sighting.parse());
            } else {
                self.unparsed.push_back(sighting);
            }
        }
    }

    fn learn(&mut self, objects: Vec<SeenObject>) {
        for SeenObject { key, version } in objects {
            match version {
                Some(version) => self.update(key, |known| known.add(version)),
                None => _ = self.objects.remove(key),
            }
        }
    }

    fn update(&mut self, key: u64, change: impl FnOnce(&mut KnownObject)) {
        let mut known = self.objects.remove(key).unwrap_or_default();
        change(&mut known);
        let weight = known.weight();
        self.objects.insert(key, known, weight);
    }
}

impl Sighting {
    fn weight(&self) -> usize {
        self.bytes.capacity() + UNPARSED_OVERHEAD
    }

    fn parse(&self) -> Vec<SeenObject> {
        let plain = gzip::plain(&self.bytes, self.gzipped, MAX_SIGHTING);
        let Some(body) = plain.as_deref().and_then(Encoded::new) else {
            return Vec::new();
        };
        let objects = match self.content {
            Content::List => body.items(),
            Content::Object | Content::DeletedObject => vec![body],
        };
        let mut parsed = Vec::new();
        for object in objects {
            let identity = object.identity();
            let exists = self.content != Content::DeletedObject;
            parsed.push(SeenObject {
                key: self.resource.key(&identity.namespace, &identity.name),
                version: exists.then(|| Arc::new(Version::new(&identity.version, object))),
            });
        }
        parsed
    }
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
