//! Classifies a request the way the apiserver does before it consults RBAC.

mod groups;
mod operation;
mod path;
mod selector;

use std::borrow::Cow;

pub use self::groups::is_bookkeeping;
pub use self::operation::{Operation, Upgrade, Verb};
use self::path::Parts;
use super::protobuf;
use crate::wire::head::Head;

/// A client's request. The path is the one the client sent, with no upstream prefix.
pub struct Request {
    pub head: Head,
    pub http2: bool,
    upgrade: Upgrade,
    verb: Verb,
    verb_name: Cow<'static, str>,
    /// The decoded path, which `parts` points into.
    path: String,
    parts: Parts,
    /// The one name that the field selector of a list or watch asks for.
    selected_name: Option<String>,
    /// What the body says, once it has been read.
    object_in_body: String,
    changes: Vec<String>,
    /// The length of a body that declared none, once it has been read.
    measured_size: Option<u64>,
    /// The User-Agent that the client sent, once a fault has edited the head.
    sent_user_agent: Option<Box<str>>,
}

impl Request {
    pub fn new(head: Head, http2: bool) -> Self {
        let path = decoded_path(&head);
        let parts = Parts::of(&path);
        let names_resource = parts.is_some();
        let upgrade = Upgrade::asked_by(&head);
        let mut request = Self {
            head,
            http2,
            upgrade,
            verb: Verb::Get,
            verb_name: Verb::Get.name().into(),
            path,
            parts: parts.unwrap_or_default(),
            selected_name: None,
            object_in_body: String::new(),
            changes: Vec::new(),
            measured_size: None,
            sent_user_agent: None,
        };
        if names_resource {
            request.classify();
        } else if request.method() != "GET" {
            request.verb_name = request.method().to_lowercase().into();
            request.verb = Verb::named(&request.verb_name);
        }
        request
    }

    pub fn operation(&self) -> Operation<'_> {
        Operation {
            verb: self.verb,
            subresource: self.subresource(),
            upgrade: self.upgrade,
            follow: self.flag("follow"),
        }
    }

    pub fn is_resource(&self) -> bool {
        !self.parts.resource.is_empty()
    }

    /// The verb as keys write it. Where the path names no resource, it is the method in lower case.
    pub fn verb(&self) -> &str {
        &self.verb_name
    }

    /// Whether the verb is this one.
    pub fn is(&self, verb: Verb) -> bool {
        self.verb == verb
    }

    pub fn upgrade(&self) -> Upgrade {
        self.upgrade
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn group(&self) -> &str {
        &self.path[self.parts.group.clone()]
    }

    pub fn resource(&self) -> &str {
        &self.path[self.parts.resource.clone()]
    }

    pub fn subresource(&self) -> &str {
        &self.path[self.parts.subresource.clone()]
    }

    pub fn namespace(&self) -> &str {
        &self.path[self.parts.namespace.clone()]
    }

    pub fn name(&self) -> &str {
        match &self.selected_name {
            Some(name) => name,
            None => &self.path[self.parts.name.clone()],
        }
    }

    /// The object that the request is about: the name in its URL, or else the one in its body.
    pub fn object(&self) -> &str {
        match self.name() {
            "" => &self.object_in_body,
            name => name,
        }
    }

    /// The fields that a write changes, sorted. It is empty where they are not known.
    pub fn changes(&self) -> &[String] {
        &self.changes
    }

    /// Gives it what has been read from its body.
    pub fn describe(&mut self, object: String, changes: Vec<String>) {
        self.object_in_body = object;
        self.changes = changes;
    }

    /// The length of the body, if it was declared or has been measured.
    pub fn size(&self) -> Option<u64> {
        self.head.content_length().or(self.measured_size)
    }

    pub fn note_size(&mut self, size: u64) {
        self.measured_size = Some(size);
    }

    /// The head, for a fault to edit. Rules and the journal go on knowing the client by its own name.
    pub fn head_to_edit(&mut self) -> &mut Head {
        self.sent_user_agent = Some(self.user_agent().into());
        &mut self.head
    }

    pub fn method(&self) -> &str {
        self.head.text(":method")
    }

    pub fn user_agent(&self) -> Cow<'_, str> {
        match &self.sent_user_agent {
            Some(sent) => Cow::Borrowed(sent),
            None => String::from_utf8_lossy(self.head.get("user-agent").unwrap_or_default()),
        }
    }

    pub fn protocol(&self) -> &'static str {
        if self.http2 { "h2" } else { "http/1.1" }
    }

    pub fn prefers_protobuf(&self) -> bool {
        self.head.text("accept").starts_with(protobuf::MEDIA_TYPE)
    }

    /// Whether the apiserver will choose protobuf for the objects. It has none for a Table, nor for
    /// more of a custom resource than its metadata, so there it takes the client's next choice.
    pub fn gets_protobuf(&self) -> bool {
        for choice in self.head.text("accept").split(',') {
            if !choice.trim().starts_with(protobuf::MEDIA_TYPE) {
                return false;
            }
            let has_protobuf =
                choice.contains("as=PartialObjectMetadata") || groups::is_built_in(self.group());
            if has_protobuf && !choice.contains("as=Table") {
                return true;
            }
        }
        true
    }

    /// Every value of a query parameter.
    pub fn query<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Cow<'a, str>> {
        let target = self.head.text(":path");
        let (_, query) = target.split_once('?').unwrap_or_default();
        form_urlencoded::parse(query.as_bytes())
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value)
    }

    pub fn is_watch(&self) -> bool {
        self.is(Verb::Watch)
    }

    /// See [`Operation::is_write`].
    pub fn is_write(&self) -> bool {
        // The first test saves reading the query of every read.
        self.verb.is_write() && self.operation().is_write()
    }

    /// Whether it is a write whose body is an object, or a patch of one.
    pub fn sends_object(&self) -> bool {
        matches!(self.verb, Verb::Create | Verb::Update | Verb::Patch)
            && self.is_resource()
            && self.is_write()
            && !self.is_endless()
    }

    pub fn is_dry_run(&self) -> bool {
        self.query("dryRun").next().is_some()
    }

    /// Whether it is a create that only asks a question, as an access review does.
    pub fn stores_nothing(&self) -> bool {
        matches!(
            self.group(),
            "authentication.k8s.io" | "authorization.k8s.io"
        ) || self.subresource() == "token"
    }

    pub fn is_about_secrets(&self) -> bool {
        self.group().is_empty() && self.resource() == "secrets"
    }

    /// See [`Operation::is_endless`].
    pub fn is_endless(&self) -> bool {
        self.operation().is_endless()
    }

    /// Whether it is about leases, Events or access reviews, and so is no sign that the client is at work.
    pub fn is_housekeeping(&self) -> bool {
        is_bookkeeping(self.group(), self.resource()) || groups::is_for_reviews(self.group())
    }

    /// Whether this is a watch that begins with every existing object, in place of a list.
    pub fn sends_initial_events(&self) -> bool {
        self.is_watch() && self.flag("sendInitialEvents")
    }

    /// Whether this is a list or watch that lets the apiserver answer from a cache of any age.
    pub fn allows_cached_answer(&self) -> bool {
        matches!(self.verb, Verb::List | Verb::Watch)
            && self.query("resourceVersion").next().as_deref() == Some("0")
            && !self.flag("sendInitialEvents")
    }

    /// Whether this is a watch that carries on from a known version rather than from scratch.
    pub fn resumes(&self) -> bool {
        if !self.is_watch() || self.flag("sendInitialEvents") {
            return false;
        }
        let version = self.query("resourceVersion").next().unwrap_or_default();
        // The apiserver reads it as a number, and takes none for 0.
        version.contains(|digit| digit != '0')
    }

    pub fn is_later_page(&self) -> bool {
        self.is(Verb::List) && self.query("continue").any(|token| !token.is_empty())
    }

    /// `pods`, or `deployments.apps`.
    pub fn qualified_resource(&self) -> String {
        kubefault_text::resource::qualified(self.resource(), self.group())
    }

    /// Reads a boolean parameter as the apiserver does: any value but `0` or `false` is true.
    fn flag(&self, name: &str) -> bool {
        match self.query(name).next() {
            Some(value) => value != "0" && !value.eq_ignore_ascii_case("false"),
            None => false,
        }
    }

    /// Finds the verb of a request that names a resource.
    fn classify(&mut self) {
        self.verb = self.parts.verb.unwrap_or_else(|| self.verb_by_method());
        self.verb_name = self.verb.name().into();
        if self.parts.verb.is_none() && matches!(self.verb, Verb::List | Verb::Watch) {
            self.selected_name = self.name_in_selector();
        }
    }

    fn verb_by_method(&self) -> Verb {
        let named = !self.parts.name.is_empty();
        match self.method() {
            "POST" => Verb::Create,
            "PUT" => Verb::Update,
            "PATCH" => Verb::Patch,
            "DELETE" if named => Verb::Delete,
            "DELETE" => Verb::DeleteCollection,
            "GET" | "HEAD" if named => Verb::Get,
            "GET" | "HEAD" if self.flag("watch") => Verb::Watch,
            "GET" | "HEAD" => Verb::List,
            _ => Verb::Other,
        }
    }

    fn name_in_selector(&self) -> Option<String> {
        let selector = self.query("fieldSelector").next()?;
        // The apiserver takes no name from options that it cannot parse.
        for option in ["limit", "timeoutSeconds"] {
            if let Some(value) = self.query(option).next()
                && value.parse::<i64>().is_err()
            {
                return None;
            }
        }
        selector::required_name(&selector)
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

fn decoded_path(request: &Head) -> String {
    let target = request.get(":path").unwrap_or_default();
    let end = memchr::memchr(b'?', target).unwrap_or(target.len());
    percent_encoding::percent_decode(&target[..end])
        .decode_utf8_lossy()
        .into_owned()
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
