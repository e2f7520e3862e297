use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Kubeconfig, is_foreign, load};

/// Loads a kubeconfig with this user from a new folder, which also has the files `crt` and `key`.
fn with_user(user: Value) -> (Kubeconfig, TempDir) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("crt"), "certificate").unwrap();
    fs::write(folder.path().join("key"), "key").unwrap();
    let cluster =
        json!({"server": "https://127.0.0.1:1", "proxy-url": "http://me:hunter2@127.0.0.1:2"});
    let document = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": user}],
    });
    let path = folder.path().join("config");
    fs::write(&path, document.to_string()).unwrap();
    (load(Some(&path), None).unwrap(), folder)
}

#[test]
fn debug_output_holds_no_credential() {
    let user = json!({"token": "hunter2", "client-certificate": "crt", "client-key": "key"});
    let (config, _folder) = with_user(user);
    let shown = format!("{config:?}");
    assert!(!shown.contains("hunter2"), "{shown}");
    assert!(!shown.contains(&format!("{:?}", b"key")), "{shown}");
}

#[test]
fn unknown_user_fields_are_written_back() {
    let (config, _folder) = with_user(json!({"from-the-future": "kept"}));
    assert!(config.to_yaml().contains("from-the-future: kept"));
}

#[test]
fn certificate_files_stay_files_until_they_are_inlined() {
    let (mut config, folder) = with_user(json!({"client-certificate": "crt", "client-key": "key"}));
    let reference = format!("client-key: {}", folder.path().join("key").display());
    assert!(config.to_yaml().contains(&reference));
    config.user.inline_certificate();
    assert!(config.to_yaml().contains("client-key-data: a2V5"));
}

#[test]
fn no_copy_holds_an_oidc_refresh_token() {
    let settings = json!({"id-token": "short-lived", "refresh-token": "single-use"});
    let (config, _folder) =
        with_user(json!({"auth-provider": {"name": "oidc", "config": settings}}));
    for (executable, kept) in [
        (None, "id-token: short-lived"),
        (Some(Path::new("/bin/kubefault")), "--oidc-context=c"),
    ] {
        let mut copy = config.clone();
        copy.leave_oidc_login_at_home(executable);
        let text = copy.to_yaml();
        assert!(!text.contains("single-use"), "{text}");
        assert!(text.contains(kept), "{text}");
    }
}

#[test]
fn a_file_is_ours_without_its_comment_but_not_once_merged_with_another() {
    let (config, folder) = with_user(json!({}));
    assert!(is_foreign(&config.sources[0]));

    let path = folder.path().join("written");
    assert!(!is_foreign(&path));
    let written = config.to_yaml();
    let (_comment, rewritten) = written.split_once('\n').unwrap();
    fs::write(&path, rewritten).unwrap();
    assert!(!is_foreign(&path));
    for list in ["clusters:\n", "users:\n"] {
        for ours in [rewritten, &written] {
            let added_to = ours.replace(list, &format!("{list}- name: theirs\n"));
            fs::write(&path, added_to).unwrap();
            assert!(is_foreign(&path), "{list}");
        }
    }
}
