//! What searches and their options do before they need a real cluster.

use crate::support::Server;

#[test]
fn an_empty_variable_for_the_sandbox_is_no_error() {
    let done = Server::start().sh("KUBEFAULT_ASSETS= KUBEFAULT_MIRROR= kubefault run -- true");
    assert_eq!(done.code, 0, "{}", done.err);
}
