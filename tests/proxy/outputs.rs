//! A proxy writes no two things to one file, and removes nothing that is not its own.

use crate::support::Server;

/// A proxy that is wrongly started is ended again, so that the test fails and does not hang.
fn refusal(server: &Server, flags: &str) -> String {
    let done = server.sh(&format!(
        "kubefault serve --detach --listen 0 {flags} && kubefault stop"
    ));
    assert_ne!(done.code, 0, "{flags}");
    done.err
}

#[test]
fn two_outputs_may_not_share_a_file() {
    let server = Server::start();
    server.sh("ln -s . here");
    for flags in [
        "--journal x --write-kubeconfig x",
        "--journal here/x --write-kubeconfig ./x",
        "--journal state/kubeconfig",
        "--journal state/ca.key",
        "--write-kubeconfig state/direct-kubeconfig",
    ] {
        let said = refusal(&server, flags);
        assert!(said.contains("choose another path"), "{flags}: {said}");
    }
    assert!(!server.dir.path().join("x").exists());
}

#[test]
fn a_file_with_the_control_sockets_name_is_kept() {
    let server = Server::start();
    server.sh("mkdir state; echo mine >state/control.sock");
    let said = refusal(&server, "");
    assert!(said.contains("is not a socket"), "{said}");
    server.sh("kubefault stop");
    assert_eq!(server.sh("cat state/control.sock").out, "mine\n");
}
