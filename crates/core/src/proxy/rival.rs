//! Makes the writes of the `conflict` fault on a thread of their own, so that no traffic waits.

use std::io;
use std::sync::{Arc, mpsc};

use crate::fault::conflict::{RivalHook, RivalOutcome, RivalWrite};

/// `write` changes an object, and `wake` is called after each. The thread ends when the
/// hook is dropped.
pub fn start(
    mut write: impl FnMut(&RivalWrite) -> RivalOutcome + Send + 'static,
    wake: impl Fn() + Send + 'static,
) -> io::Result<RivalHook> {
    let (sender, orders) = mpsc::channel::<Arc<RivalWrite>>();
    std::thread::Builder::new()
        .name("rival".into())
        .spawn(move || {
            for order in orders {
                let request_has_gone = Arc::strong_count(&order) == 1;
                if !request_has_gone {
                    _ = order.outcome.set(write(&order));
                    wake();
                }
            }
        })?;
    Ok(Box::new(move |order| _ = sender.send(order)))
}
