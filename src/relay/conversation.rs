//! Plays both peers to a relay with no sockets, for property tests and the fuzzer.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::http1::Http1;
use super::http2::Http2;
use super::{Closing, Context, End, Leg, Relay, Signal};
use crate::fault::{Recorder, Scene};
use crate::k8s::kubeconfig::{Cluster, Url};
use crate::profile::{Client, Mode};
use crate::proxy::{Shared, Upstream};
use crate::schedule::Plan;
use crate::tls::{Authority, Front, Identities, Trust};

static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let identities = Arc::new(Identities::new(Trust::nobody()).unwrap());
    Shared {
        mode: Mode::Terminate,
        via_connect: false,
        upstream: Upstream::new(
            &Cluster::at(Url::new("https", "localhost", 1)),
            identities.clone(),
        ),
        front: Front::new(Authority::generate().unwrap(), Vec::new(), identities).unwrap(),
        recorder: Recorder::new(Vec::new()),
        own_addresses: Vec::new(),
        counts: Default::default(),
        blackholes: Default::default(),
    }
});

/// `script` is a run of steps, a millisecond apart: an action, a length and that many bytes.
pub fn converse(http2: bool, plan: &Plan, mut script: &[u8]) {
    let mut relay: Box<dyn Relay> = if http2 {
        Box::new(Http2::default())
    } else {
        Box::new(Http1::default())
    };
    let (client, identity, stale) = (
        Client {
            http2,
            ..Client::default()
        },
        SHARED.upstream.identities.anonymous(),
        Default::default(),
    );
    let scene = Scene {
        plan,
        recorder: &SHARED.recorder,
        client: &client,
        conn: 1,
        now: Duration::ZERO,
    };
    let mut cx = Context {
        scene,
        shared: &SHARED,
        identity: &identity,
        stale: &stale,
    };
    let mut legs = [Leg::default(), Leg::default()];
    while let Some(&[action, length]) = script.split_off(..2) {
        let bytes = script
            .split_off(..script.len().min(length.into()))
            .unwrap_or_default();
        let leg = &mut legs[usize::from(action & 1)];
        match action >> 1 {
            1 => relay.rearm(&cx),
            2 => leg.closed = Some(Closing::Abrupt),
            3 => leg.unsent = usize::from(length) << 13,
            _ if leg.closed.is_none() => leg.inbox.extend_from_slice(bytes),
            _ => {}
        }
        cx.scene.now += Duration::from_millis(1);
        let [client, upstream] = &mut legs;
        loop {
            match relay.advance(client, upstream, &cx) {
                Some(Signal::End(end)) => return relay.finish(end, &cx),
                Some(Signal::HangUp | Signal::Redial) => *upstream = Leg::default(),
                Some(_) => {}
                None => break,
            }
        }
        // The pump would spin on a time that has already come.
        assert!(
            relay
                .deadline()
                .is_none_or(|deadline| deadline > cx.scene.now)
        );
        legs.iter_mut().for_each(|leg| leg.outbox.clear());
    }
    relay.finish(End::STOPPED, &cx);
}
