//! Learns from the bodies of a request and its response which object they are about, and what a
//! write did. It reads copies, so no byte waits for it.

use std::sync::Arc;

use super::capture::Capture;
use crate::fault::sightings::{Content, MAX_SIGHTING, ResourceId, Sighting};
use crate::fault::{Budget, ConnContext, VersionEvidence, gzip};
use crate::k8s::object::{Encoded, KnownObject, Version, WriteBody};
use crate::k8s::protobuf;
use crate::k8s::request::{Request, Verb};
use crate::wire::head::Head;

/// The apiserver takes no request over 3 MiB, and stores no object as large.
const MAX_WRITE: usize = 3 << 20;

/// It is empty unless the journal or a rule has a use for what it learns.
#[derive(Default)]
pub(super) struct Witness {
    is_on: bool,
    download: Option<Box<ResponseCopy>>,
    write: Option<Box<WitnessedWrite>>,
}

struct ResponseCopy {
    copy: Capture,
    gzipped: bool,
}

struct WitnessedWrite {
    /// The request's body so far, until it has been read.
    upload: Option<Capture>,
    budget: Budget,
    body: WriteBody,
    /// What had been seen of the object when the write was forwarded. `None` if it never was.
    before: Option<KnownObject>,
    /// The object in the apiserver's answer to an update, a patch or a delete.
    result: Option<Arc<Version>>,
    created: Option<String>,
    /// The name and version of the object in the apiserver's answer.
    stored: Option<(String, String)>,
}

impl Witness {
    pub fn new(request: &Request, cx: &ConnContext) -> Self {
        let mut witness = Self {
            is_on: request.is_resource() && cx.observes_objects(),
            ..Self::default()
        };
        if witness.is_on && request.is_write() {
            witness.write = Some(Box::new(WitnessedWrite {
                upload: request.sends_object().then(|| Capture::new(MAX_WRITE)),
                budget: cx.commons.copies.clone(),
                body: WriteBody::default(),
                before: None,
                result: None,
                created: None,
                stored: None,
            }));
        }
        witness
    }

    /// Whether it is copying the answer to a write, and has not seen the end.
    pub fn awaits_result(&self) -> bool {
        self.write.is_some() && self.download.is_some()
    }

    pub fn on_upload(&mut self, data: &[u8]) {
        if let Some(write) = &mut self.write
            && let Some(copy) = &mut write.upload
            && !copy.add(data, &write.budget)
        {
            write.upload = None;
        }
    }

    /// Reads the copy of the request's body, if it has not been read, and tells `request`.
    pub fn finish_upload(&mut self, request: &mut Request, cx: &ConnContext) {
        if let Some(copy) = self.write.as_mut().and_then(|write| write.upload.take()) {
            self.read_body(&copy.bytes, request, cx);
        }
    }

    /// Reads the whole of the request's body, and tells `request` what it says.
    pub fn read_body(&mut self, body: &[u8], request: &mut Request, cx: &ConnContext) {
        let Some(write) = &mut self.write else {
            return;
        };
        write.upload = None;
        write.body = match &write.before {
            Some(known) => WriteBody::read(request, body, known),
            None => WriteBody::read(request, body, &look_up(request, cx)),
        };
        request.describe(write.body.object.clone(), write.body.changes.clone());
    }

    /// This is the last moment at which no watch can have shown the write's own result.
    pub fn on_forward(&mut self, request: &Request, cx: &ConnContext) {
        if let Some(write) = &mut self.write {
            write.before = Some(look_up(request, cx));
        }
    }

    pub fn on_response(&mut self, head: &Head, request: &Request) {
        if !self.is_on || request.is_watch() || !matches!(head.status(), 200..300) {
            return;
        }
        if self.write.is_some() && request.is_endless() {
            return;
        }
        let media_type = head.text("content-type");
        if !media_type.starts_with("application/json")
            && !media_type.starts_with(protobuf::MEDIA_TYPE)
        {
            return;
        }
        let limit = if self.write.is_some() {
            MAX_WRITE
        } else {
            MAX_SIGHTING
        };
        self.download = Some(Box::new(ResponseCopy {
            copy: Capture::new(limit),
            gzipped: head.lists("content-encoding", "gzip"),
        }));
    }

    pub fn on_data(&mut self, data: &[u8], cx: &ConnContext) {
        if let Some(download) = &mut self.download
            && !download.copy.add(data, &cx.commons.copies)
        {
            self.download = None;
        }
    }

    /// The whole of a successful response has arrived.
    pub fn on_end(&mut self, request: &mut Request, cx: &ConnContext) {
        let Some(download) = self.download.take() else {
            return;
        };
        self.finish_upload(request, cx);
        match &mut self.write {
            Some(_) if request.is_dry_run() => {}
            Some(write) => write.read_answer(*download, request, cx),
            None => remember_read(*download, request, cx),
        }
    }

    /// The name of the object that a create made.
    pub fn created(&self) -> Option<&str> {
        self.write.as_ref()?.created.as_deref()
    }

    /// Those of a write's changes from which it only takes something away.
    pub fn removes(&self) -> &[String] {
        match &self.write {
            Some(write) => &write.body.removes,
            None => &[],
        }
    }

    /// The name and version of the object that a write stored.
    pub fn stored(&self) -> Option<(&str, &str)> {
        let (name, version) = self.write.as_ref()?.stored.as_ref()?;
        Some((name, version))
    }

    /// Whether a write changed anything, where that is known. `status` is the upstream's.
    pub fn changed(&self, request: &Request, status: Option<u16>) -> Option<bool> {
        let write = self.write.as_ref()?;
        let Some(before) = &write.before else {
            return Some(false);
        };
        if request.is_dry_run() || request.stores_nothing() {
            return Some(false);
        }
        match status? {
            201 => return Some(true),
            200..300 => {}
            400..500 => return Some(false),
            // After a timeout the write may or may not have been made.
            _ => return None,
        }
        if request.is(Verb::Create) {
            return Some(true);
        }
        let result = write.result.as_deref();
        if request.is(Verb::Delete) {
            let already = result.and_then(|result| before.version(&result.number));
            return Some(!already.is_some_and(Version::is_terminating));
        }
        write.body.changed(before, result?)
    }
}

impl WitnessedWrite {
    fn read_answer(&mut self, download: ResponseCopy, request: &Request, cx: &ConnContext) {
        let plain = gzip::plain(&download.copy.bytes, download.gzipped, MAX_WRITE);
        let Some(object) = plain.as_deref().and_then(Encoded::new) else {
            return;
        };
        let identity = object.identity();
        // A Status, a review and a list of what was deleted are not stored objects.
        if identity.name.is_empty() || identity.version.is_empty() {
            return;
        }
        self.stored = Some((identity.name.to_string(), identity.version.to_string()));
        if !request.is_housekeeping() {
            let is_new = self
                .before
                .as_ref()
                .is_some_and(|before| before.version(&identity.version).is_none());
            let evidence = if is_new {
                VersionEvidence::Change
            } else {
                VersionEvidence::State
            };
            cx.commons.history.note(&identity.version, evidence, cx.now);
        }
        if request.is(Verb::Create) {
            if request.subresource().is_empty() {
                self.created = Some(identity.name.into_owned());
                remember(download, Content::Object, request, cx);
            }
            return;
        }
        let result = Arc::new(Version::new(&identity.version, object));
        if let Some(resource) = ResourceId::of(request) {
            let applied = self.body.applied.take();
            cx.commons
                .sightings
                .after_write(resource, request, result.clone(), applied);
        }
        self.result = Some(result);
    }
}

/// What has been seen of the object that a write names in its URL.
fn look_up(write: &Request, cx: &ConnContext) -> KnownObject {
    match ResourceId::of(write) {
        Some(resource) if !write.name().is_empty() => {
            cx.commons.sightings.before_write(resource, write)
        }
        _ => KnownObject::default(),
    }
}

fn remember_read(download: ResponseCopy, request: &Request, cx: &ConnContext) {
    if request.is(Verb::Get) {
        remember(download, Content::Object, request, cx);
    } else if request.is(Verb::List) {
        // A list's version may stand after all its items, so it is looked for only if needed.
        if cx.plan.needs_history() && !request.is_housekeeping() {
            note_list_version(&download, cx);
        }
        remember(download, Content::List, request, cx);
    }
}

fn note_list_version(download: &ResponseCopy, cx: &ConnContext) {
    let plain = gzip::plain(&download.copy.bytes, download.gzipped, MAX_SIGHTING);
    let list = plain.as_deref().and_then(Encoded::new);
    if let Some(version) = list.and_then(Encoded::list_version) {
        cx.commons
            .history
            .note(&version, VersionEvidence::State, cx.now);
    }
}

fn remember(download: ResponseCopy, content: Content, request: &Request, cx: &ConnContext) {
    if let Some(resource) = ResourceId::of(request) {
        cx.remember(Sighting {
            resource,
            content,
            bytes: download.copy.bytes,
            gzipped: download.gzipped,
        });
    }
}
