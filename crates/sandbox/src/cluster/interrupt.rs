//! A way for one thread to end another's requests and pauses.

use std::time::Duration;

use tokio::sync::watch;

use super::runtime::RUNTIME;

/// Clones share one flag, which stays raised.
#[derive(Clone, Default)]
pub struct Interrupt(watch::Sender<bool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.send_replace(true);
    }

    pub fn is_raised(&self) -> bool {
        *self.0.borrow()
    }

    /// Returns early if the flag is raised.
    pub fn sleep(&self, duration: Duration) {
        RUNTIME.block_on(async {
            _ = tokio::time::timeout(duration, self.raised()).await;
        });
    }

    pub(super) async fn raised(&self) {
        // This fails only once there is no sender, and we are one.
        _ = self.0.subscribe().wait_for(|raised| *raised).await;
    }
}
