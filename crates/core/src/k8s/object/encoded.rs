//! An object as the wire has it, and the few things that can be read from it cheaply.

use std::borrow::Cow;

use super::fields::METADATA;
use super::scanner::Scanner;
use crate::k8s::protobuf::{self, field};

/// The field of every list kind that holds its items.
const ITEMS: u64 = 2;

/// One object or one list.
#[derive(Clone, Copy)]
pub enum Encoded<'a> {
    /// The text begins with the object. Whatever follows it is ignored.
    Json(&'a [u8]),
    Protobuf {
        api_version: &'a str,
        kind: &'a str,
        message: &'a [u8],
    },
}

/// What names an object and its version. A field that is absent is empty.
#[derive(Debug, Default, PartialEq)]
pub struct ObjectIdentity<'a> {
    pub name: Cow<'a, str>,
    pub generate_name: Cow<'a, str>,
    pub namespace: Cow<'a, str>,
    pub version: Cow<'a, str>,
}

impl<'a> Encoded<'a> {
    /// Tells the encoding from the first bytes. Returns `None` for any other, such as CBOR.
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        if let Some(envelope) = bytes.strip_prefix(protobuf::MAGIC) {
            let type_meta = field(envelope, 1)?;
            return Some(Self::Protobuf {
                api_version: text(type_meta, 1),
                kind: text(type_meta, 2),
                message: field(envelope, 2)?,
            });
        }
        Scanner::new(bytes).enter_object()?;
        Some(Self::Json(bytes))
    }

    /// For a Table, which `kubectl get` asks for, it is that of the object in the first row.
    pub fn identity(self) -> ObjectIdentity<'a> {
        match self {
            Self::Json(json) => json_identity(json).unwrap_or_default(),
            Self::Protobuf { message, .. } => {
                let metadata = field(message, METADATA).unwrap_or_default();
                ObjectIdentity {
                    name: text(metadata, 1).into(),
                    generate_name: text(metadata, 2).into(),
                    namespace: text(metadata, 3).into(),
                    version: text(metadata, 6).into(),
                }
            }
        }
    }

    /// The resource version of a list.
    pub fn list_version(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Json(json) => {
                let mut scanner = Scanner::new(json);
                scanner.enter_object()?;
                scanner.find_key(b"metadata")?;
                Some(read_metadata(scanner)?.version)
            }
            Self::Protobuf { message, .. } => Some(text(field(message, METADATA)?, 2).into()),
        }
    }

    /// The objects of a list.
    pub fn items(self) -> Vec<Self> {
        match self {
            Self::Json(json) => json_items(json).unwrap_or_default(),
            Self::Protobuf {
                api_version,
                kind,
                message,
            } => {
                let kind = kind.strip_suffix("List").unwrap_or(kind);
                let items = protobuf::fields(message).filter(|field| field.number == ITEMS);
                items
                    .map(|item| Self::Protobuf {
                        api_version,
                        kind,
                        message: item.value,
                    })
                    .collect()
            }
        }
    }
}

fn text(message: &[u8], number: u64) -> &str {
    str::from_utf8(field(message, number).unwrap_or_default()).unwrap_or_default()
}

fn json_identity(json: &[u8]) -> Option<ObjectIdentity<'_>> {
    let mut scanner = Scanner::new(json);
    scanner.enter_object()?;
    loop {
        let key = scanner.next_key()?;
        if key == b"metadata" {
            let identity = read_metadata(scanner.clone())?;
            if !identity.name.is_empty() {
                return Some(identity);
            }
            return first_row(scanner).or(Some(identity));
        }
        scanner.skip_value()?;
    }
}

/// Reads on from a Table's own metadata, which has no name, to that of its first row.
fn first_row(mut scanner: Scanner<'_>) -> Option<ObjectIdentity<'_>> {
    scanner.skip_value()?;
    scanner.find_key(b"rows")?;
    scanner.enter_array()?;
    scanner.enter_object()?;
    scanner.find_key(b"object")?;
    scanner.enter_object()?;
    scanner.find_key(b"metadata")?;
    read_metadata(scanner)
}

fn read_metadata(mut scanner: Scanner<'_>) -> Option<ObjectIdentity<'_>> {
    scanner.enter_object()?;
    let mut identity = ObjectIdentity::default();
    while let Some(key) = scanner.next_key() {
        match key {
            b"name" => identity.name = scanner.string().unwrap_or_default(),
            b"generateName" => identity.generate_name = scanner.string().unwrap_or_default(),
            b"namespace" => identity.namespace = scanner.string().unwrap_or_default(),
            b"resourceVersion" => identity.version = scanner.string().unwrap_or_default(),
            _ => _ = scanner.skip_value()?,
        }
        // What follows, such as managedFields, is often most of the object.
        if !identity.name.is_empty()
            && !identity.namespace.is_empty()
            && !identity.version.is_empty()
        {
            break;
        }
    }
    Some(identity)
}

fn json_items(json: &[u8]) -> Option<Vec<Encoded<'_>>> {
    let mut scanner = Scanner::new(json);
    scanner.enter_object()?;
    scanner.find_key(b"items")?;
    scanner.enter_array()?;
    let mut items = Vec::new();
    while let Some(item) = scanner.next_item() {
        items.push(Encoded::Json(&json[item]));
    }
    Some(items)
}
