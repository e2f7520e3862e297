//! Where every switch goes, so that a replay can put the recorded profile in its place.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::base::lock;
use crate::profile::Profile;
use crate::proxy::Control;
use crate::schedule::EpochSpec;

pub struct Switchboard {
    pub proxy: Control,
    pub address: SocketAddr,
    pub kubeconfig: PathBuf,
    /// Whether the proxy serves one command, which is then the author of every switch.
    pub for_command: bool,
    /// In a replay, the epochs still to come.
    pub recorded: Option<Mutex<VecDeque<EpochSpec>>>,
}

impl Switchboard {
    pub fn switch(&self, label: String, profile: Profile) {
        match self.recorded {
            Some(_) => self.replay_next(),
            None => self.proxy.switch(EpochSpec {
                label,
                profile,
                pins: None,
                by_command: self.for_command,
            }),
        }
    }

    /// The time since the proxy started, on the journal's clock.
    pub fn elapsed(&self) -> std::time::Duration {
        self.proxy.shared.recorder.now()
    }

    /// Past the end of the record, nothing fires.
    pub fn replay_next(&self) {
        let next = self
            .recorded
            .as_ref()
            .and_then(|rest| lock(rest).pop_front());
        self.proxy.switch(next.unwrap_or(EpochSpec {
            label: "none".into(),
            by_command: true,
            ..EpochSpec::default()
        }));
    }
}
