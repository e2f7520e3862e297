//! Splits a request's path into the parts that RBAC looks at.

use std::ops::Range;

use super::Verb;

/// `apis/GROUP/VERSION/watch/namespaces/NAMESPACE/RESOURCE/NAME/SUBRESOURCE`. Later ones are ignored.
const MAX_SEGMENTS: usize = 9;

/// Where each part lies in the path. A part that is absent is an empty range.
#[derive(Default)]
pub(super) struct Parts {
    /// The verb of a path in the old style, such as `/api/v1/watch/pods`.
    pub verb: Option<Verb>,
    pub group: Range<usize>,
    pub resource: Range<usize>,
    pub subresource: Range<usize>,
    pub namespace: Range<usize>,
    pub name: Range<usize>,
}

impl Parts {
    /// Splits a decoded path. Returns `None` if it names no resource, as with `/version`.
    pub fn of(path: &str) -> Option<Self> {
        let (segments, count) = segments(path);
        let text = |segment: &Range<usize>| &path[segment.clone()];
        let mut parts = Self::default();

        let mut rest = match &segments[..count] {
            [root, _version, rest @ ..] if text(root) == "api" => rest,
            [root, group, _version, rest @ ..] if text(root) == "apis" => {
                parts.group = group.clone();
                rest
            }
            _ => return None,
        };

        parts.verb = match text(rest.first()?) {
            "watch" => Some(Verb::Watch),
            "proxy" => Some(Verb::Proxy),
            _ => None,
        };
        if parts.verb.is_some() {
            rest = &rest[1..];
        }

        if let [first, namespace, within @ ..] = rest
            && text(first) == "namespaces"
        {
            parts.namespace = namespace.clone();
            // Otherwise the request is about the namespace itself.
            if let Some(next) = within.first()
                && !matches!(text(next), "status" | "finalize")
            {
                rest = within;
            }
        }

        parts.resource = rest.first()?.clone();
        parts.name = rest.get(1).cloned().unwrap_or_default();
        if parts.verb != Some(Verb::Proxy) {
            parts.subresource = rest.get(2).cloned().unwrap_or_default();
        }
        Some(parts)
    }
}

/// The first segments of a path and how many there are. An array saves an allocation per request.
fn segments(path: &str) -> ([Range<usize>; MAX_SEGMENTS], usize) {
    let mut segments = [const { 0..0 }; MAX_SEGMENTS];
    let mut count = 0;
    let mut start = path.len() - path.trim_start_matches('/').len();
    for segment in path.trim_matches('/').split('/').take(MAX_SEGMENTS) {
        segments[count] = start..start + segment.len();
        start += segment.len() + 1;
        count += 1;
    }
    (segments, count)
}
