//! What both HTTP relays need in order to read a request's body before its `request` stage.
//!
//! They do so only when a rule matches on something that is in the body. The relay keeps the bytes,
//! and forwards them afterwards as it would have anyway.

use crate::fault::{BudgetShare, ConnContext, UPLOADS_MIB};
use crate::wire::head::Head;

/// The apiserver refuses a larger body, so no rule needs to see into one.
pub const MAX_GATHERED: usize = 3 << 20;
/// Any stream may have this much waiting even when nothing is gathered. So this much is not counted,
/// and what a rule sees of an ordinary body never depends on other traffic.
const UNCOUNTED: usize = 256 << 10;

/// Makes `lease` cover the `bytes` that one request holds. Returns false, with a note, if all the
/// gathered bodies together have no room for that.
pub fn may_gather(bytes: usize, lease: &mut BudgetShare, cx: &ConnContext) -> bool {
    if bytes <= UNCOUNTED || lease.resize(&cx.commons.uploads, bytes) {
        return true;
    }
    cx.note(&format!(
        "a request's body is forwarded unread, because those being read for rules already hold their limit of {UPLOADS_MIB} MiB"
    ));
    false
}

/// Who says `100 Continue` to a client that waits for it before sending its body.
///
/// Normally the upstream does. While we gather, the upstream has not seen the request, so we do. The
/// upstream's own is then dropped, so that the client gets just one.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Invitation {
    #[default]
    LeftToUpstream,
    SentByUs,
}

impl Invitation {
    /// Returns the head that the client must be sent for its body to come, if any.
    pub fn for_gathering(&mut self, request: &Head) -> Option<Head> {
        if *self == Self::SentByUs || !request.lists("expect", "100-continue") {
            return None;
        }
        *self = Self::SentByUs;
        Some(Head::response(100))
    }

    /// Whether an interim response from the upstream only says again what we said.
    pub fn is_repeated_by(self, interim: &Head) -> bool {
        self == Self::SentByUs && interim.status() == 100
    }
}
