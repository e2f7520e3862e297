//! What `kubefault profiles` says.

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

#[test]
fn a_log_past_the_limit_is_refused_and_not_read_in_part() {
    let done = Server::start().sh("head -c 67108865 /dev/zero | kubefault profiles --for -");
    assert_eq!(done.code, 2);
    assert!(done.err.contains("limit of 64 MiB"), "{}", done.err);
}

#[test]
fn an_error_of_the_next_run_is_offered_with_two_runs() {
    let error = "another operation (install/upgrade/rollback) is in progress";
    let offer = Server::start()
        .sh(&format!("kubefault profiles --for '{error}'"))
        .out;
    assert!(offer.contains("-- sh -c 'COMMAND; COMMAND'"), "{offer}");
}
