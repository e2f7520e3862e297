//! What the tests of every relay use.

use std::time::Duration;

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::fault::Recorder;
use crate::journal::Writer;
use crate::profile::Profile;
use crate::relay::simulation::{Pair, SimulatedPeer, SimulatedProtocol};
use crate::schedule::Plan;

/// `rules` is what goes between the brackets of a profile's `rules: [...]`.
pub fn pair(protocol: SimulatedProtocol, rules: &str) -> Pair {
    Pair::new(protocol, plan(rules))
}

pub fn plan(rules: &str) -> Plan {
    let text = format!("rules: [{rules}]");
    let profile = Profile::parse("test", text.as_bytes(), None).unwrap();
    Plan::new(0, String::new(), profile, 1, Duration::ZERO, None)
}

impl Pair {
    pub fn client_sends(&mut self, bytes: impl AsRef<[u8]>) {
        self.client.send(bytes.as_ref());
        self.drive();
    }

    pub fn upstream_sends(&mut self, bytes: impl AsRef<[u8]>) {
        self.upstream.send(bytes.as_ref());
        self.drive();
    }

    /// Jumps to the time that the relay is waiting for, and returns it.
    pub fn wait(&mut self) -> Duration {
        self.now = self.relay.deadline().expect("the relay waits for no time");
        self.drive();
        self.now
    }

    pub fn switch(&mut self, rules: &str) {
        self.plan = plan(rules);
        self.rearm();
        self.drive();
    }

    pub fn start_journal(&mut self) -> JournalFile {
        let file = NamedTempFile::new().unwrap();
        self.fixture.recorder = Recorder::new(vec![Writer::create(file.path()).unwrap()]);
        JournalFile(file)
    }
}

impl SimulatedPeer {
    /// Takes what it has received since the last call.
    pub fn text(&mut self) -> String {
        String::from_utf8_lossy(&self.received.split()).into()
    }
}

pub struct JournalFile(NamedTempFile);

impl JournalFile {
    /// The text of one field in each record of one type.
    pub fn column(&self, pair: &Pair, record_type: &str, field: &str) -> Vec<String> {
        pair.fixture.recorder.flush().unwrap();
        let mut column = Vec::new();
        for line in std::fs::read_to_string(self.0.path()).unwrap().lines() {
            let record: Value = serde_json::from_str(line).unwrap();
            if record["type"] == record_type {
                column.push(record[field].as_str().unwrap().into());
            }
        }
        column
    }
}
