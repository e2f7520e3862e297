//! What `kubefault profiles` says of a name that is no built-in.

use crate::support::Server;

#[test]
fn a_file_is_not_said_to_be_missing() {
    let server = Server::start();
    let file = server.sh("echo 'rules: []' >prof.yaml; kubefault profiles prof.yaml");
    assert_eq!(file.code, 2);
    assert!(file.err.contains("prof.yaml is a file"), "{}", file.err);
    assert!(
        file.err.contains("`kubefault check prof.yaml`"),
        "{}",
        file.err
    );

    let misspelt = server.sh("kubefault profiles throtled").err;
    assert!(
        misspelt.contains("no built-in profile is called"),
        "{misspelt}"
    );
    assert!(misspelt.contains("throttled"), "{misspelt}");
}
