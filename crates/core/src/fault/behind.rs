//! `behind`: an apiserver whose cache lags. The list is asked of the real apiserver at an exact
//! past version, and the watch that then starts from that version is kept back.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::Duration;

use super::history::VersionHistory;
use super::hold::HoldEnd;
use super::recent::Recent;
use crate::base::lock;
use crate::k8s::request::{Request, Verb};
use crate::profile::Behind;
use crate::wire::head::Head;

/// How many lists are remembered for the sake of their watches.
const MAX_LISTS: usize = 4096;

/// How a watch that follows a list from the past is kept back.
#[derive(Clone, Copy)]
pub enum Lag {
    /// Each event is this late.
    Constant(Duration),
    /// All its events wait, and then it catches up.
    Until(HoldEnd),
}

/// The lists that were served from the past.
pub struct PastLists(Mutex<Recent<u64, Lag>>);

impl Default for PastLists {
    fn default() -> Self {
        Self(Mutex::new(Recent::new(MAX_LISTS)))
    }
}

impl PastLists {
    pub fn add(&self, list: &Request, version: u64, epoch: u64, lag: Lag) {
        lock(&self.0).insert(key(list, version, epoch), lag, 1);
    }

    /// The lag of a watch, if it carries on from one of these lists under the same profile.
    pub fn lag_of(&self, watch: &Request, epoch: u64) -> Option<Lag> {
        let version = watch.query("resourceVersion").next()?.parse().ok()?;
        lock(&self.0).get(key(watch, version, epoch)).copied()
    }
}

/// The version to show `request`. Returns `None` if a real apiserver could not answer it from the
/// past, or if that past is not known.
pub fn past_version(
    behind: &Behind,
    request: &Request,
    history: &VersionHistory,
    now: Duration,
) -> Option<u64> {
    if !request.is(Verb::List) || !request.allows_cached_answer() || request.is_later_page() {
        return None;
    }
    match behind {
        Behind::By(lag) => history.version_at(now.saturating_sub(*lag)),
        Behind::AtStep { step, .. } => history.first_change_in(step),
    }
}

/// The head of a list, changed to ask for exactly `version`.
pub fn at_version(list: &Head, version: u64) -> Head {
    let (path, query) = list.text(":path").split_once('?').unwrap_or_default();
    let mut changed = form_urlencoded::Serializer::new(String::new());
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        // A cache answers with everything at once, whatever the limit.
        if !matches!(&*key, "resourceVersion" | "resourceVersionMatch" | "limit") {
            changed.append_pair(&key, &value);
        }
    }
    changed.append_pair("resourceVersion", &version.to_string());
    changed.append_pair("resourceVersionMatch", "Exact");
    let mut head = list.clone();
    head.replace(":path", format!("{path}?{}", changed.finish()).as_bytes());
    head
}

/// What a list and its watch have in common.
fn key(request: &Request, version: u64, epoch: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    (
        request.group(),
        request.resource(),
        request.namespace(),
        version,
        epoch,
    )
        .hash(&mut hasher);
    for selector in ["labelSelector", "fieldSelector"] {
        request
            .query(selector)
            .next()
            .unwrap_or_default()
            .hash(&mut hasher);
    }
    hasher.finish()
}
