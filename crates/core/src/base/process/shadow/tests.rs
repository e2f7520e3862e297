use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::*;

struct Folders(tempfile::TempDir);

impl Folders {
    /// `script` fills the original.
    fn new(script: &str) -> Self {
        let folders = Self(tempfile::tempdir().unwrap());
        fs::create_dir(folders.original()).unwrap();
        sh(&folders.original(), script);
        folders
    }

    fn original(&self) -> PathBuf {
        self.0.path().join("original")
    }

    fn shadow(&self, name: &str) -> Shadow {
        let path = self.0.path().join("shadows").join(name);
        Shadow::new(&self.original(), &path, &[".kube/config"])
    }

    /// Runs `script` in a shadow, removes the shadow, and lists each file of the original with its text.
    fn after(&self, script: &str) -> String {
        let shadow = self.shadow("a");
        let used = shadow.enter().unwrap();
        sh(shadow.path(), script);
        drop(used);
        fs::remove_dir_all(shadow.parent()).unwrap();
        let listing = "find -L . -type f | LC_ALL=C sort | xargs grep -H . | cut -c3- | xargs";
        sh(&self.original(), listing)
    }
}

fn sh(folder: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(folder);
    let output = command.env("HERE", folder).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[test]
fn what_a_program_writes_ends_in_the_original() {
    for (script, wanted) in [
        ("true", "d/e:2 f:1"),
        ("echo 3 >f; echo 4 >d/g", "d/e:2 d/g:4 f:3"),
        ("mkdir -p n/m; echo 3 >n/m/o", "d/e:2 f:1 n/m/o:3"),
        ("echo 3 >draft; mv draft f", "d/e:2 f:3"),
        ("mv f f.old; echo 3 >f", "d/e:2 f:3 f.old:1"),
        ("mv d c; mkdir d; echo 3 >d/e", "c/e:2 d/e:3 f:1"),
        ("ln -s \"$HERE/f\" link", "d/e:2 f:1 link:1"),
        ("echo 3 >.kube/notes", ".kube/notes:3 d/e:2 f:1"),
    ] {
        let folders = Folders::new("echo 1 >f; mkdir d; echo 2 >d/e");
        assert_eq!(folders.after(script), wanted, "{script}");
    }
}

#[test]
fn removing_links_removes_nothing_from_the_original() {
    for (script, wanted) in [
        ("rm -rf d f .kube", "d/e:2 f:1"),
        ("rm -rf \"$HERE\"", "d/e:2 f:1"),
        ("rm d; mkdir d; echo 3 >d/g", "d/e:2 d/g:3 f:1"),
        ("rm d; echo 3 >d", "d.new:3 d/e:2 f:1"),
        ("rm -r .kube; ln -s d .kube", "d/e:2 f:1"),
    ] {
        let folders = Folders::new("echo 1 >f; mkdir d; echo 2 >d/e");
        assert_eq!(folders.after(script), wanted, "{script}");
    }
}

#[test]
fn a_hidden_path_is_neither_shown_nor_written() {
    let folders = Folders::new("mkdir .kube; echo 1 >.kube/config; echo 2 >.kube/other");
    let script = "test ! -e .kube/config; test -e .kube/other; echo 3 >.kube/config";
    assert_eq!(folders.after(script), ".kube/config:1 .kube/other:2");
}

#[test]
fn a_new_entry_stays_put_while_in_use_and_other_shadows_show_it() {
    let folders = Folders::new("true");
    let (first, second) = (folders.shadow("a"), folders.shadow("b"));
    let long_use = first.enter().unwrap();
    sh(first.path(), "echo 1 >log");
    drop(first.enter().unwrap());
    assert!(!folders.original().join("log").exists());

    let short_use = second.enter().unwrap();
    sh(second.path(), "echo 2 >>log; echo 3 >flag");
    drop(short_use);
    assert_eq!(sh(first.path(), "cat flag"), "3");

    drop(long_use);
    assert_eq!(sh(&folders.original(), "cat log flag"), "1\n2\n3");
    assert_eq!(sh(second.path(), "cat log"), "1\n2");
}

#[test]
fn what_one_program_removes_stays_away_for_the_next_until_it_is_made_again() {
    let folders = Folders::new("echo 1 >state; echo 2 >other");
    let (hook, command) = (folders.shadow("a"), folders.shadow("b"));
    let run = |shadow: &Shadow, script| {
        let _used = shadow.enter().unwrap();
        sh(shadow.path(), script)
    };
    assert_eq!(run(&command, "ls"), "other\nstate");
    run(&hook, "rm state");
    assert_eq!(run(&command, "ls"), "other");
    assert_eq!(sh(&folders.original(), "cat state"), "1");

    run(&command, "echo 3 >>state");
    assert_eq!(run(&hook, "cat state"), "3");
    assert_eq!(sh(&folders.original(), "cat state other"), "3\n2");
}

#[test]
fn a_copy_between_file_systems_keeps_modes_times_and_links() {
    let folders = Folders::new(
        "mkdir -p a/b; echo 1 >a/b/f; chmod 750 a/b/f; touch -t 200101010000 a/b/f
         ln -s nowhere link",
    );
    let at = |path: &str| folders.original().join(path);
    let modified = at("a/b/f").metadata().unwrap().modified().unwrap();

    transfer::copy_and_remove(&at("a/b/f"), &at("a/b/g")).unwrap();
    transfer::copy_and_remove(&at("a/b"), &at("c")).unwrap();
    transfer::copy_and_remove(&at("link"), &at("c/link")).unwrap();

    let copy = at("c/g").metadata().unwrap();
    assert_eq!(copy.permissions().mode() & 0o777, 0o750);
    assert_eq!(copy.modified().unwrap(), modified);
    assert_eq!(fs::read_link(at("c/link")).unwrap(), Path::new("nowhere"));
    assert_eq!(sh(&folders.original(), "ls -A . a"), ".:\na\nc\n\na:");
}
