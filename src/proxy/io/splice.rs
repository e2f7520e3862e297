//! The short cut for bulk in passthrough: from socket to socket within the kernel.

use std::cell::RefCell;
use std::io;
use std::task::Context;

use tokio::io::Interest;

use crate::base::os::socket::Pipe;
use crate::proxy::io::peer::Peer;
use crate::relay::CloseKind;

/// Less than this is cheaper to copy.
const WORTH_IT: usize = 16 << 10;

thread_local! {
    /// Empty between calls, so all of a thread's connections share it.
    static PIPE: RefCell<Option<Pipe>> = const { RefCell::new(None) };
}

/// As [`Peer::read`], but during bulk it sends straight on what `to` will take, if `still_open` holds
/// once the bytes are in hand. The rest lands in the inbox as usual.
pub fn read(
    from: &mut Peer,
    to: &mut Peer,
    task: &mut Context,
    still_open: impl Fn() -> bool,
) -> bool {
    if from.last_read < WORTH_IT
        || !from.buffers.inbox.is_empty()
        || !from.wants_read()
        || from.has_failed()
    {
        return from.read(task);
    } else if to.buffers.waiting() > 0 {
        // Reading now would mean copying, and the write that is under way will wake us.
        return false;
    }
    PIPE.with_borrow_mut(|slot| {
        let (Some(source), Some(sink)) = (from.socket(), to.socket()) else {
            return from.read(task);
        };
        let Some(mut pipe) = slot.take().or_else(|| Pipe::new().ok()) else {
            return from.read(task);
        };
        let filled = loop {
            if source.poll_read_ready(task).is_pending() {
                *slot = Some(pipe);
                return false;
            }
            match source.try_io(Interest::READABLE, || pipe.fill(source)) {
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
                filled => break filled,
            }
        };
        let count = *filled.as_ref().unwrap_or(&0);
        // A write that fails here fails again the usual way.
        let sent = if count > 0 && still_open() {
            pipe.send(sink, count).unwrap_or(0)
        } else {
            0
        };
        from.buffers.inbox.resize(count - sent, 0);
        match pipe.take_back(&mut from.buffers.inbox).and(filled) {
            Ok(count) => {
                (*slot, from.buffers.closed) =
                    (Some(pipe), (count == 0).then_some(CloseKind::Abrupt))
            }
            Err(_) => {
                (from.buffers.inbox, from.buffers.closed) =
                    (Default::default(), Some(CloseKind::Reset))
            }
        }
        from.last_read = count;
        from.bytes_in += count as u64;
        to.bytes_out += sent as u64;
        true
    })
}
