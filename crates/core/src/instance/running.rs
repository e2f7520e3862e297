//! A proxy that has started.

use std::sync::Arc;

use super::dir::Dir;
use super::runtime::Runtime;
use crate::base::file;
use crate::control::{ControlServer, Switchboard};
use crate::journal::EndRecord;
use crate::proxy::ProxyHandle;

/// A running proxy. Dropping it stops it and removes its credentials.
///
/// Fields are dropped in order, so the directory is given up last.
pub struct Instance {
    board: Arc<Switchboard>,
    _server: ControlServer,
    _runtime: Runtime,
    dir: Dir,
}

impl Instance {
    pub(super) fn new(
        board: Arc<Switchboard>,
        server: ControlServer,
        runtime: Runtime,
        dir: Dir,
    ) -> Self {
        Self {
            board,
            _server: server,
            _runtime: runtime,
            dir,
        }
    }

    pub fn board(&self) -> &Arc<Switchboard> {
        &self.board
    }

    pub fn proxy(&self) -> &ProxyHandle {
        self.board.proxy()
    }

    pub fn dir(&self) -> &Dir {
        &self.dir
    }

    /// Stops the proxy and closes the journal. Fails if any of the journal could not be written.
    pub fn end(&self, how: EndRecord) -> Result<(), file::Error> {
        self.board.end(how)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        _ = self.end(EndRecord::default());
    }
}
