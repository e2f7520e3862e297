//! Several apiservers behind one profile and one journal.
//!
//! A leader has no port. Each of its followers is a proxy for one suite's apiserver, which writes
//! to the leader's journal, and switches and stops when the leader does.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use socket2::Socket;
use tokio::sync::mpsc;

use super::handle::ProxyHandle;
use super::listener::{Listener, ListenerCommand, ListenerOrder};
use super::port::Port;
use super::upstream::Upstream;
use crate::base::lock;
use crate::schedule::suite::Suite;
use crate::tls::Front;

pub struct FollowerSetup {
    pub suite: String,
    /// A socket that is bound to `address`.
    pub bound: Socket,
    pub address: SocketAddr,
    pub upstream: Upstream,
    pub front: Front,
}

impl ProxyHandle {
    /// Starts a proxy that follows this one. It may be stopped by itself.
    pub fn add_follower(&self, setup: FollowerSetup) -> io::Result<Self> {
        let mut followers = lock(&self.followers);
        if self.is_stopped() {
            return Err(io::Error::other("the proxy has stopped"));
        }
        let (orders, inbox) = mpsc::unbounded_channel();
        let waking = orders.clone();
        let suite = Suite::new(setup.suite, move || wake(&waking));
        let plan = self.plan().for_suite(Arc::new(suite));
        let shared = Arc::new(self.shared.for_follower(setup.upstream, setup.front));

        let _inside = self.runtime.enter();
        let port = Port::open(setup.bound, setup.address)?;
        let listener = Listener::with_plan(shared.clone(), port, plan);
        let follower = Self::spawn(shared, listener, orders, inbox);
        let leader = self.shared.clone();
        follower.on_kill(Box::new(move |pid| {
            leader.commons.kill.get().is_some_and(|kill| kill(pid))
        }));
        followers.retain(|other| !other.is_stopped());
        followers.push(follower.clone());
        Ok(follower)
    }
}

/// A connection's task calls this, so it does not wait for the order to take effect.
fn wake(orders: &mpsc::UnboundedSender<ListenerOrder>) {
    let (done, _) = std::sync::mpsc::channel();
    let command = ListenerCommand::Wake;
    _ = orders.send(ListenerOrder { command, done });
}
