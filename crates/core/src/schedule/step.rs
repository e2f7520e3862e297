//! A step of a controller's scenario, as rules know it.

use std::sync::Arc;

use crate::profile::Match;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    pub name: Arc<str>,
    /// Its place in the user's own scenario, as `step-2`. A rule may call it that too.
    pub place: Option<Arc<str>>,
}

impl Step {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            place: None,
        }
    }

    /// The step that comes `number`th in the user's scenario. With no name, it goes by its place.
    pub fn numbered(number: usize, name: Option<&str>) -> Self {
        let place: Arc<str> = format!("step-{number}").into();
        Self {
            name: name.map_or(place.clone(), Arc::from),
            place: Some(place),
        }
    }

    pub fn is_called(&self, name: &str) -> bool {
        &*self.name == name || self.place.as_deref() == Some(name)
    }

    /// What `matcher` calls this step.
    pub fn name_for(&self, matcher: &Match) -> &str {
        match &self.place {
            Some(place) if matcher.mentions_step(place) => place,
            _ => &self.name,
        }
    }
}
