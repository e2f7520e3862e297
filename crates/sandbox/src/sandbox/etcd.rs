//! The keys of the sandbox's etcd, through its JSON gateway.
//!
//! This is the only code that writes to an etcd. It trusts one CA, made for this sandbox's etcd and signing for no other
//! server, so it cannot talk to another one, even if that were to take over the port.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::error::Error;
use crate::cluster::{Client, Interrupt, text_at};

pub const PREFIX: &str = "/registry/";
/// The first key after all of those that start with `PREFIX`.
const PREFIX_END: &str = "/registry0";

pub struct Etcd {
    client: Client,
}

pub struct KeyValue {
    pub key: String,
    /// In base64, as the gateway gives and takes it. Empty if only keys were asked for.
    pub value: String,
    pub create_revision: u64,
    pub mod_revision: u64,
}

impl Etcd {
    pub fn new(kubeconfig: &Path, interrupt: &Interrupt) -> Result<Self, Error> {
        let client = Client::from_kubeconfig(kubeconfig)?.until(interrupt);
        Ok(Self { client })
    }

    /// Rises with every write.
    pub fn revision(&self) -> Result<u64, Error> {
        let answer = self.call("range", &json!({"key": encode(PREFIX)}))?;
        Ok(number_at(&answer, "/header/revision"))
    }

    pub fn keys(&self) -> Result<Vec<KeyValue>, Error> {
        self.range(json!({"keys_only": true}))
    }

    pub fn entries(&self) -> Result<Vec<KeyValue>, Error> {
        self.range(json!({}))
    }

    /// Gives the revision of the write.
    pub fn put(&self, key: &str, value: &str) -> Result<u64, Error> {
        let answer = self.call("put", &json!({"key": encode(key), "value": value}))?;
        Ok(number_at(&answer, "/header/revision"))
    }

    /// Gives the revision of the deletion, unless the key had gone already.
    pub fn delete(&self, key: &str) -> Result<Option<u64>, Error> {
        let answer = self.call("deleterange", &json!({"key": encode(key)}))?;
        if number_at(&answer, "/deleted") == 0 {
            return Ok(None);
        }
        Ok(Some(number_at(&answer, "/header/revision")))
    }

    fn range(&self, mut request: Value) -> Result<Vec<KeyValue>, Error> {
        request["key"] = encode(PREFIX).into();
        request["range_end"] = encode(PREFIX_END).into();
        let answer = self.call("range", &request)?;
        let mut entries = Vec::new();
        for pair in answer["kvs"].as_array().into_iter().flatten() {
            let key = BASE64_STANDARD
                .decode(text_at(pair, "/key"))
                .unwrap_or_default();
            entries.push(KeyValue {
                key: String::from_utf8_lossy(&key).into(),
                value: text_at(pair, "/value").into(),
                create_revision: number_at(pair, "/create_revision"),
                mod_revision: number_at(pair, "/mod_revision"),
            });
        }
        Ok(entries)
    }

    fn call(&self, method: &str, request: &Value) -> Result<Value, Error> {
        self.client
            .post(&format!("/v3/kv/{method}"), request)
            .map_err(Error::Etcd)
    }
}

fn encode(key: &str) -> String {
    BASE64_STANDARD.encode(key)
}

/// The gateway writes 64-bit numbers as strings, and leaves out a zero.
fn number_at(answer: &Value, pointer: &str) -> u64 {
    text_at(answer, pointer).parse().unwrap_or(0)
}
