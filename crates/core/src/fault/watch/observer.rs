//! Looks at each event of a watch, for the journal and for what the proxy remembers of objects.

use std::time::Duration;

use crate::fault::ConnContext;
use crate::fault::history::VersionEvidence;
use crate::fault::sightings::{Content, MAX_SIGHTING, ResourceId, Sighting};
use crate::journal::{self, EventRecord, Record};
use crate::k8s::request::Request;
use crate::k8s::watch::{EventView, Framing};

pub(super) struct EventObserver {
    request_id: u64,
    framing: Framing,
    resource: Option<ResourceId>,
    /// Whether a `sendInitialEvents` watch is still sending the existing objects.
    is_listing: bool,
    /// Whether the watch begins with existing objects and does not mark where they end.
    replays_unmarked: bool,
    is_housekeeping: bool,
}

impl EventObserver {
    pub fn new(request_id: u64, request: &Request, framing: Framing) -> Self {
        let is_listing = request.sends_initial_events();
        Self {
            request_id,
            framing,
            resource: ResourceId::of(request),
            is_listing,
            replays_unmarked: !is_listing && !request.resumes(),
            is_housekeeping: request.is_housekeeping(),
        }
    }

    pub fn is_listing(&self) -> bool {
        self.is_listing
    }

    /// Whether it has any use for the next event.
    pub fn is_looking(&self, cx: &ConnContext) -> bool {
        self.is_listing || cx.observes_objects()
    }

    /// Takes note of one event. Returns `None` if the frame holds none.
    pub fn see<'a>(
        &mut self,
        frame: &'a [u8],
        arrived: Duration,
        request: &Request,
        cx: &ConnContext,
    ) -> Option<EventView<'a>> {
        let event = self.framing.view(frame)?;
        if cx.observes_objects() {
            self.record(&event, request, cx);
            self.note_version(&event, arrived, cx);
            self.remember_object(&event, cx);
        }
        // The first bookmark says that every existing object has been sent.
        if event.kind == "BOOKMARK" {
            self.is_listing = false;
        }
        Some(event)
    }

    fn record(&self, event: &EventView, request: &Request, cx: &ConnContext) {
        cx.recorder.write(|| {
            Record::Event(EventRecord {
                t: journal::seconds(cx.now),
                request: self.request_id,
                event: &event.kind,
                resource: request.resource(),
                group: request.group(),
                namespace: &event.identity.namespace,
                name: &event.identity.name,
                suite: cx.suite(),
            })
        });
    }

    fn note_version(&self, event: &EventView, arrived: Duration, cx: &ConnContext) {
        if self.is_housekeeping {
            return;
        }
        let evidence = match &*event.kind {
            "MODIFIED" | "DELETED" => VersionEvidence::Change,
            "ADDED" if !self.is_listing && !self.replays_unmarked => VersionEvidence::Change,
            _ => VersionEvidence::State,
        };
        cx.commons
            .history
            .note(&event.identity.version, evidence, arrived);
    }

    fn remember_object(&self, event: &EventView, cx: &ConnContext) {
        let content = match &*event.kind {
            "ADDED" | "MODIFIED" => Content::Object,
            "DELETED" => Content::DeletedObject,
            _ => return,
        };
        if let Some(resource) = self.resource
            && event.object.len() <= MAX_SIGHTING
        {
            cx.remember(Sighting {
                resource,
                content,
                bytes: event.object.into(),
                gzipped: false,
            });
        }
    }
}
