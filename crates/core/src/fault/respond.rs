//! `respond`: an answer with nothing in it but what the profile gives.

use crate::profile::CannedResponse;
use crate::wire::head::Head;

/// The head and the body. Only the length is added, since a client cannot do without it.
pub fn response(canned: &CannedResponse) -> (Head, Vec<u8>) {
    let mut head = Head::response(canned.code);
    canned.headers.set_in(&mut head);
    if canned.may_have_body() {
        head.push("Content-Length", canned.body.len().to_string());
    }
    (head, canned.body.clone().into_bytes())
}
