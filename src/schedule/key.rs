//! The keys that occurrences are counted under. Decisions hash them, so their text may not change.

use serde_json::{Map, Value, json};

use crate::profile::{Per, Stage, Subject};

/// The key of `per: rule`, and of the stages that know nothing of their subject.
pub const EVERYTHING: &str = "*";

/// `list pods`, `create deployments.apps/scale default/web`, `/version` or `alpn h2`.
pub fn of(subject: &Subject, stage: Stage, per: Per) -> String {
    if per == Per::Rule || stage < Stage::Handshake {
        return EVERYTHING.into();
    }
    let Some(request) = subject.request else {
        return format!("alpn {}", subject.client.alpn);
    };
    if !request.is_resource() {
        return request.path().into();
    }
    let mut key = of_resource([
        request.verb(),
        request.group(),
        request.resource(),
        request.subresource(),
    ]);
    if per == Per::Object {
        let own = (request.namespace(), request.name());
        let (namespace, name) = subject
            .event
            .map_or(own, |event| (&event.namespace, &event.name));
        key.extend([" ", namespace, "/", name]);
    }
    key
}

pub fn of_resource([verb, group, resource, subresource]: [&str; 4]) -> String {
    let joint = |mark, part: &str| if part.is_empty() { "" } else { mark };
    [
        verb,
        " ",
        resource,
        joint(".", group),
        group,
        joint("/", subresource),
        subresource,
    ]
    .concat()
}

/// The fields of a `match` that hold for this key and for no other.
pub fn to_match(key: &str) -> Map<String, Value> {
    let fields = match key.splitn(3, ' ').collect::<Vec<_>>().as_slice() {
        _ if key.starts_with('/') => vec![("path", key)],
        ["alpn", offer] => vec![("alpn", *offer)],
        [verb, resource, object @ ..] => {
            let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
            let (resource, group) = resource.split_once('.').unwrap_or((resource, "core"));
            let mut fields = vec![
                ("verb", *verb),
                ("group", group),
                ("resource", resource),
                ("subresource", subresource),
            ];
            if let Some((namespace, name)) =
                object.first().and_then(|object| object.split_once('/'))
            {
                fields.extend([("namespace", namespace), ("name", name)]);
            }
            fields
        }
        _ => Vec::new(),
    };
    fields
        .into_iter()
        .map(|(field, value)| (field.into(), json!(value)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::request::Request;
    use crate::profile::Client;

    #[test]
    fn keys_keep_their_text_and_lead_back_to_a_match() {
        let client = Client {
            alpn: "h2",
            ..Client::default()
        };
        let key = |line: Option<&str>, stage, per| {
            let request = line.map(Request::from_line);
            of(
                &Subject {
                    client: &client,
                    request: request.as_ref(),
                    code: None,
                    event: None,
                },
                stage,
                per,
            )
        };
        let scale = Some("PUT /apis/apps/v1/namespaces/a/deployments/b/scale");
        assert_eq!(
            key(scale, Stage::Request, Per::Resource),
            "update deployments.apps/scale"
        );
        assert_eq!(
            key(scale, Stage::Request, Per::Object),
            "update deployments.apps/scale a/b"
        );
        assert_eq!(key(scale, Stage::Request, Per::Rule), "*");
        assert_eq!(
            key(Some("GET /api/v1/pods"), Stage::Stream, Per::Resource),
            "list pods"
        );
        assert_eq!(
            key(Some("GET /version?a=b"), Stage::Request, Per::Object),
            "/version"
        );
        assert_eq!(key(None, Stage::Handshake, Per::Resource), "alpn h2");
        assert_eq!(key(None, Stage::Tunnel, Per::Resource), "*");
        let fields = json!({"verb": "update", "group": "apps", "resource": "deployments", "subresource": "scale", "namespace": "a", "name": "b"});
        assert_eq!(json!(to_match("update deployments.apps/scale a/b")), fields);
    }
}
