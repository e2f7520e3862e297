//! Remembers which objects the controller has made, as the proxy saw it.

use std::collections::BTreeMap;

use crate::fault::Stored;
use crate::oracle::ObjectId;

#[derive(Clone, Default)]
pub struct Creations(BTreeMap<Place, Creation>);

/// A group, a plural, a namespace and a name.
type Place = [String; 4];

/// The latest time that the controller made an object of some name.
#[derive(Clone)]
pub struct Creation {
    /// The version that it began with, which tells it from any other of its name.
    pub version: String,
    /// It was made before the first sample was, so it is for something else.
    pub is_from_start: bool,
}

impl Creations {
    pub fn note(&mut self, stored: Stored, is_from_start: bool) {
        let place = [stored.group, stored.resource, stored.namespace, stored.name];
        let creation = Creation {
            version: stored.version,
            is_from_start,
        };
        self.0.insert(place, creation);
    }

    pub fn of(&self, id: &ObjectId) -> Option<&Creation> {
        let place = [&id.group, &id.resource, &id.namespace, &id.name];
        self.0.get(&place.map(String::clone))
    }
}
