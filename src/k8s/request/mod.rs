//! Classifies a request the way the apiserver does before it consults RBAC.

use std::borrow::Cow;
use std::ops::Range;

use crate::wire::head::Head;

/// A client's request. The path is the one the client sent, with no upstream prefix.
pub struct Request {
    pub head: Head,
    pub http2: bool,
    /// `spdy`, `websocket`, `other` or `none`.
    pub upgrade: &'static str,
    verb: Cow<'static, str>,
    /// The decoded path, which the ranges point into.
    path: String,
    group: Range<usize>,
    resource: Range<usize>,
    subresource: Range<usize>,
    namespace: Range<usize>,
    name: Range<usize>,
    selected_name: Option<String>,
}

impl Request {
    pub fn new(head: Head, http2: bool) -> Self {
        let target = head.get(":path").unwrap_or_default();
        let path = &target[..memchr::memchr(b'?', target).unwrap_or(target.len())];
        let upgrade = match head
            .get("upgrade")
            .filter(|_| head.lists("connection", "upgrade"))
        {
            None => "none",
            Some(name) if name.eq_ignore_ascii_case(b"websocket") => "websocket",
            Some(name) if name.to_ascii_lowercase().starts_with(b"spdy") => "spdy",
            Some(_) => "other",
        };
        let mut request = Self {
            path: percent_encoding::percent_decode(path)
                .decode_utf8_lossy()
                .into_owned(),
            head,
            http2,
            upgrade,
            verb: "".into(),
            group: 0..0,
            resource: 0..0,
            subresource: 0..0,
            namespace: 0..0,
            name: 0..0,
            selected_name: None,
        };
        request.verb = match (request.classify(), request.method()) {
            (Some(verb), _) => verb.into(),
            (None, "GET") => "get".into(),
            (None, method) => method.to_lowercase().into(),
        };
        request
    }

    pub fn is_resource(&self) -> bool {
        !self.resource.is_empty()
    }

    pub fn verb(&self) -> &str {
        &self.verb
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn group(&self) -> &str {
        &self.path[self.group.clone()]
    }

    pub fn resource(&self) -> &str {
        &self.path[self.resource.clone()]
    }

    pub fn subresource(&self) -> &str {
        &self.path[self.subresource.clone()]
    }

    pub fn namespace(&self) -> &str {
        &self.path[self.namespace.clone()]
    }

    pub fn name(&self) -> &str {
        self.selected_name
            .as_deref()
            .unwrap_or(&self.path[self.name.clone()])
    }

    pub fn method(&self) -> &str {
        self.head.text(":method")
    }

    pub fn user_agent(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.head.get("user-agent").unwrap_or_default())
    }

    pub fn protocol(&self) -> &'static str {
        if self.http2 { "h2" } else { "http/1.1" }
    }

    /// Every value of a query parameter.
    pub fn query<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Cow<'a, str>> {
        let query = self
            .head
            .text(":path")
            .split_once('?')
            .map_or("", |parts| parts.1);
        form_urlencoded::parse(query.as_bytes())
            .filter(move |pair| pair.0 == name)
            .map(|pair| pair.1)
    }

    pub fn is_watch(&self) -> bool {
        self.verb == "watch"
    }

    /// Whether its response goes on until a side leaves.
    pub fn is_endless(&self) -> bool {
        self.is_watch() || self.flag("follow")
    }

    /// Whether this is a watch that carries on from a known version rather than from scratch.
    pub fn resumes(&self) -> bool {
        self.is_watch()
            && self
                .query("resourceVersion")
                .next()
                .is_some_and(|version| !matches!(&*version, "" | "0"))
            && !self.flag("sendInitialEvents")
    }

    pub fn is_later_page(&self) -> bool {
        self.verb == "list" && self.query("continue").any(|token| !token.is_empty())
    }

    /// `pods`, or `deployments.apps`.
    pub fn qualified_resource(&self) -> String {
        match self.group() {
            "" => self.resource().into(),
            group => format!("{}.{group}", self.resource()),
        }
    }

    fn flag(&self, name: &str) -> bool {
        self.query(name)
            .next()
            .is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    /// Fills in the parts of a resource request and returns its verb; `None` for any other.
    fn classify(&mut self) -> Option<&'static str> {
        let path = self.path.as_str();
        let mut start = path.len() - path.trim_start_matches('/').len();
        let mut spans = [const { 0..0 }; 9];
        let mut count = 0;
        for (span, part) in spans.iter_mut().zip(path.trim_matches('/').split('/')) {
            *span = start..start + part.len();
            start += part.len() + 1;
            count += 1;
        }
        let text = |span: &Range<usize>| &path[span.clone()];
        let (group, mut rest) = match &spans[..count] {
            [root, _, rest @ ..] if text(root) == "api" => (0..0, rest),
            [root, group, _, rest @ ..] if text(root) == "apis" => (group.clone(), rest),
            _ => return None,
        };
        let special = ["watch", "proxy"]
            .into_iter()
            .find(|verb| rest.first().map(text) == Some(verb));
        rest = &rest[special.map_or(0, |_| 1)..];
        if let [first, namespace, more @ ..] = rest
            && text(first) == "namespaces"
        {
            self.namespace = namespace.clone();
            if more
                .first()
                .is_some_and(|third| !matches!(text(third), "status" | "finalize"))
            {
                rest = more;
            }
        }
        self.resource = rest.first()?.clone();
        self.group = group;
        self.name = rest.get(1).cloned().unwrap_or(0..0);
        if special != Some("proxy") {
            self.subresource = rest.get(2).cloned().unwrap_or(0..0);
        }
        special.or_else(|| Some(self.verb_by_method()))
    }

    fn verb_by_method(&mut self) -> &'static str {
        match (self.method(), self.name.is_empty()) {
            ("POST", _) => "create",
            ("PUT", _) => "update",
            ("PATCH", _) => "patch",
            ("DELETE", false) => "delete",
            ("DELETE", true) => "deletecollection",
            ("GET" | "HEAD", false) => "get",
            ("GET" | "HEAD", true) => {
                self.selected_name = self.name_in_selector();
                if self.flag("watch") { "watch" } else { "list" }
            }
            _ => "",
        }
    }

    fn name_in_selector(&self) -> Option<String> {
        let selector = self.query("fieldSelector").next()?;
        let bad_number = |key| {
            self.query(key)
                .next()
                .is_some_and(|value| value.parse::<i64>().is_err())
        };
        if bad_number("limit") || bad_number("timeoutSeconds") {
            return None;
        }
        let name = selector
            .split(',')
            .find_map(|term| term.strip_prefix("metadata.name="))?;
        let name = name.strip_prefix('=').unwrap_or(name);
        (!matches!(name, "." | "..") && !name.contains(['/', '%'])).then(|| name.into())
    }

    /// A request for tests, from a line such as `GET /version`.
    #[cfg(test)]
    pub fn from_line(line: &str) -> Self {
        let (method, path) = line.split_once(' ').unwrap();
        let mut head = Head::new();
        head.push(":method", method);
        head.push(":path", path);
        Self::new(head, true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_are_classified_as_rbac_sees_them() {
        for (line, expected) in [
            ("GET /healthz", "get|||||"),
            ("POST /api/v1", "post|||||"),
            ("GET /apis/apps/v1/", "get|||||"),
            ("GET /api/v1/watch", "get|||||"),
            ("GET //", "get|||||"),
            ("GET /api/v1/pods?watch=FALSE", "list||pods|||"),
            ("GET /api/v1/pods?watch=no&watch=0", "watch||pods|||"),
            ("GET /api/v1/pods?watch", "watch||pods|||"),
            ("GET /api/v1/namespaces/a", "get||namespaces||a|a"),
            (
                "PUT /api/v1/namespaces/a/finalize",
                "update||namespaces|finalize|a|a",
            ),
            (
                "HEAD /api/v1/namespaces/a/pods/b?watch=true",
                "get||pods||a|b",
            ),
            (
                "POST /api/v1/namespaces/a/pods/b/exec/extra",
                "create||pods|exec|a|b",
            ),
            (
                "POST /api/v1/watch/namespaces/a/pods?fieldSelector=metadata.name%3Db",
                "watch||pods||a|",
            ),
            ("GET /api/v1/proxy/nodes/n/stats", "proxy||nodes|||n"),
            (
                "DELETE /apis/apps/v1/namespaces/a/deployments",
                "deletecollection|apps|deployments||a|",
            ),
            (
                "GET /api/v1/nodes?fieldSelector=a%3Db,metadata.name%3D%3Dn",
                "list||nodes|||n",
            ),
            (
                "GET /api/v1/nodes?fieldSelector=metadata.name%3D..",
                "list||nodes|||",
            ),
            (
                "GET /api/v1/nodes?fieldSelector=metadata.name%3Dn&limit=x",
                "list||nodes|||",
            ),
            ("OPTIONS /api/v1/nodes/a%3Ab", "||nodes|||a:b"),
        ] {
            let r = Request::from_line(line);
            let parts = [
                r.verb(),
                r.group(),
                r.resource(),
                r.subresource(),
                r.namespace(),
                r.name(),
            ];
            assert_eq!(parts.join("|"), expected, "{line}");
        }
    }
}
