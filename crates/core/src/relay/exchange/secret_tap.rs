//! Reads the values of Secrets out of a request and its response. It reads copies, before any
//! fault has touched them, so no byte waits for it or changes.

use std::mem;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::capture::Capture;
use crate::base::yaml::{Dialect, Document};
use crate::fault::ConnContext;
use crate::fault::gzip::Inflater;
use crate::fault::secrets::{COPIES_MIB, SecretValues};
use crate::k8s::object::{may_hold_secrets, secret_values};
use crate::k8s::request::Request;
use crate::k8s::watch::{Framing, Splitter};
use crate::wire::head::Head;

pub(super) struct SecretTap {
    upload: Option<BodyReader>,
    download: Option<BodyReader>,
    secrets: Arc<SecretValues>,
}

/// Reads each event of a watch as it ends, and any other body when this is dropped.
struct BodyReader {
    form: Form,
    inflater: Option<Inflater>,
    /// The plain bytes so far. It is `None` once they have passed the limit.
    copy: Option<Capture>,
    secrets: Arc<SecretValues>,
}

enum Form {
    /// JSON or protobuf.
    Object,
    Yaml,
    Events(Framing, Splitter),
    /// We cannot read it.
    Cbor,
}

impl SecretTap {
    /// Returns `None` unless values are being collected, and this request may carry some.
    pub fn new(request: &Request, cx: &ConnContext) -> Option<Box<Self>> {
        let secrets = &cx.commons.secrets;
        if !secrets.is_on() || !may_hold_secrets(request) {
            return None;
        }
        let mut upload = None;
        if request.sends_object() {
            let head = &request.head;
            upload = Some(BodyReader::new(Form::of(head), head, secrets));
        }
        Some(Box::new(Self {
            upload,
            download: None,
            secrets: secrets.clone(),
        }))
    }

    pub fn on_upload(&mut self, data: &[u8]) {
        if let Some(upload) = &mut self.upload {
            upload.add(data);
        }
    }

    /// Takes the whole of the request's body, of which it may have been shown a part.
    pub fn on_request_body(&mut self, body: &[u8]) {
        if let Some(mut upload) = self.upload.take() {
            upload.copy = Some(empty_copy());
            upload.add(body);
        }
    }

    pub fn on_upload_end(&mut self) {
        self.upload = None;
    }

    pub fn on_response(&mut self, head: &Head, request: &Request) {
        if !matches!(head.status(), 101 | 200..300) {
            return;
        }
        let form = match Framing::of(request, head) {
            Some(framing) if request.is_watch() => Form::Events(framing, Splitter::new(framing)),
            _ => Form::of(head),
        };
        self.download = Some(BodyReader::new(form, head, &self.secrets));
    }

    pub fn on_data(&mut self, data: &[u8]) {
        if let Some(download) = &mut self.download {
            download.add(data);
        }
    }

    pub fn on_end(&mut self) {
        self.download = None;
    }
}

impl Form {
    fn of(head: &Head) -> Self {
        let media_type = head.text("content-type");
        if media_type.contains("yaml") {
            Self::Yaml
        } else if media_type.contains("cbor") {
            Self::Cbor
        } else {
            Self::Object
        }
    }
}

impl BodyReader {
    fn new(form: Form, head: &Head, secrets: &Arc<SecretValues>) -> Self {
        if matches!(form, Form::Cbor) {
            secrets.note_miss();
        }
        let is_gzipped = head.lists("content-encoding", "gzip");
        Self {
            form,
            inflater: is_gzipped.then(Inflater::default),
            copy: Some(empty_copy()),
            secrets: secrets.clone(),
        }
    }

    fn add(&mut self, mut data: &[u8]) {
        while self.copy.is_some() {
            let Some(inflater) = &mut self.inflater else {
                self.add_plain(data);
                return;
            };
            // What we cannot inflate, the client cannot either.
            let Ok(Some(inflated)) = inflater.step(data) else {
                return;
            };
            data = &data[inflated.used..];
            self.add_plain(&inflated.plain);
        }
    }

    fn add_plain(&mut self, mut data: &[u8]) {
        while !data.is_empty() {
            let Form::Events(_, splitter) = &mut self.form else {
                self.keep(data);
                return;
            };
            let (part, rest) = data.split_at(splitter.advance(data));
            let ends_event = splitter.between_events();
            self.keep(part);
            if ends_event {
                self.read_copy();
            }
            data = rest;
        }
    }

    fn keep(&mut self, data: &[u8]) {
        if let Some(copy) = &mut self.copy
            && !copy.add(data, &self.secrets.copies)
        {
            self.copy = None;
            self.secrets.note_miss();
        }
    }

    fn read_copy(&mut self) {
        let Some(copy) = &mut self.copy else {
            return;
        };
        let copy = mem::replace(copy, empty_copy());
        let bytes = &copy.bytes;
        match &self.form {
            Form::Object => self.secrets.add(secret_values(bytes)),
            Form::Yaml => self.read_yaml(bytes),
            Form::Events(framing, _) => {
                if let Some(event) = framing.view(bytes) {
                    self.secrets.add(secret_values(event.object));
                }
            }
            Form::Cbor => {}
        }
    }

    /// Clients nearly always send JSON, even under the media type of YAML.
    fn read_yaml(&self, bytes: &[u8]) {
        if bytes.is_empty() || serde_json::from_slice::<IgnoredAny>(bytes).is_ok() {
            self.secrets.add(secret_values(bytes));
            return;
        }
        match Document::parse("the body", bytes, Dialect::Kubectl) {
            Ok(document) => {
                let json = document.root().value.to_string();
                self.secrets.add(secret_values(json.as_bytes()));
            }
            Err(_) => self.secrets.note_miss(),
        }
    }
}

/// An exchange can end in many ways, and a client may print what it got before the end.
impl Drop for BodyReader {
    fn drop(&mut self) {
        self.read_copy();
    }
}

fn empty_copy() -> Capture {
    Capture::new(COPIES_MIB << 20)
}
