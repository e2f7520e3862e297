//! The profiles compiled into the binary.

use super::error::Error;
use crate::base::text;

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../profiles/", $name, ".yaml")))),*]
    };
}

/// Built-ins that are listed together.
pub struct BuiltInGroup {
    pub title: &'static str,
    /// The name and the YAML of each.
    pub profiles: &'static [(&'static str, &'static str)],
}

pub const GROUPS: &[BuiltInGroup] = &[
    BuiltInGroup {
        title: "The network fails",
        profiles: built_in![
            "handshake-stall",
            "midstream-eof",
            "h2-connection-lost",
            "idle-drop",
            "lost-write",
        ],
    },
    BuiltInGroup {
        title: "A balancer or proxy fails",
        profiles: built_in![
            "flaky-balancer",
            "balancer-502",
            "balancer-413",
            "connect-hang",
        ],
    },
    BuiltInGroup {
        title: "The apiserver is busy or restarts",
        profiles: built_in![
            "throttled",
            "cold-cache",
            "etcd-leader-change",
            "rolling-restart",
        ],
    },
    BuiltInGroup {
        title: "A request is turned down",
        profiles: built_in!["expired-token", "webhook-timeout", "quota-conflict"],
    },
    BuiltInGroup {
        title: "Discovery fails",
        profiles: built_in!["stale-discovery", "group-unavailable", "crd-not-served"],
    },
    BuiltInGroup {
        title: "A controller loses track",
        profiles: built_in![
            "version-too-large",
            "unseen-delete",
            "missed-delete",
            "lost-lease",
            "stale-node",
        ],
    },
    BuiltInGroup {
        title: "exec, attach or port-forward fails",
        profiles: built_in![
            "spdy-drop",
            "exec-cut",
            "dial-backend-eof",
            "kubelet-hop-eof",
        ],
    },
    BuiltInGroup {
        title: "Nothing fails",
        profiles: built_in!["none"],
    },
];

/// The name and the YAML of each built-in, group by group.
pub fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    GROUPS.iter().flat_map(|group| group.profiles).copied()
}

/// The YAML of a built-in.
pub fn find(name: &str) -> Result<&'static str, Error> {
    for (known, yaml) in all() {
        if known.eq_ignore_ascii_case(name) {
            return Ok(yaml);
        }
    }
    Err(Error::NoSuchBuiltIn {
        name: name.into(),
        hint: text::suggestion(name, all().map(|(known, _)| known)),
    })
}
