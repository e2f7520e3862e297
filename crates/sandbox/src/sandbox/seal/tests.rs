use std::fs;
use std::path::{Path, PathBuf};

use super::environment::text_of;
use super::{java, seal};
use crate::base::process::Program;

/// A home with a kubeconfig of the user's, and a folder with two of kubefault's.
struct Machine(tempfile::TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        for (path, text) in [
            ("home/.kube/config", "users"),
            ("home/.kube/kuberc", "preferences"),
            ("home/.netrc", "login"),
            ("java home/.m2/settings.xml", "maven"),
            ("run dir/proxied", "proxied"),
            ("run dir/direct", "direct"),
        ] {
            fs::create_dir_all(machine.at(path).parent().unwrap()).unwrap();
            fs::write(machine.at(path), text).unwrap();
        }
        machine
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// A program that inherits nothing from whoever runs the tests.
    fn program(&self, variables: &[(&str, &str)]) -> Program {
        let mut program = Program {
            unset: std::env::vars_os().map(|(name, _)| name).collect(),
            ..Program::default()
        };
        let java_options = format!("-Duser.home='{}'", self.at("java home").display());
        program = program.with_env("HOME", self.at("home"));
        program = program.with_env("_JAVA_OPTIONS", java_options);
        for (name, value) in variables {
            program = program.with_env(name, value);
        }
        program
    }

    fn sealed(&self, variables: &[(&str, &str)]) -> Program {
        seal(self.program(variables), &self.at("run dir/proxied")).unwrap()
    }
}

fn value(program: &Program, name: &str) -> Option<String> {
    text_of(&program.environment(), name).map(String::from)
}

fn read_in_home(program: &Program, path: &str) -> Option<String> {
    fs::read_to_string(Path::new(&value(program, "HOME")?).join(path)).ok()
}

#[test]
fn every_variable_that_names_a_kubeconfig_names_ours() {
    let machine = Machine::new();
    let users = machine.at("home/.kube/config");
    let users = users.to_str().unwrap();
    let list = format!("/missing:{users}");
    let given = [
        ("KUBECONFIG", list.as_str()),
        ("KUBE_CONFIG", users),
        ("SKAFFOLD_KUBECONFIG", &list),
        ("TF_VAR_kubeconfig_path", "~/.kube/other"),
    ];
    let program = machine.sealed(&given);
    let always = [
        "KUBE_CONFIG_PATH",
        "KUBE_CONFIG_PATHS",
        "K8S_AUTH_KUBECONFIG",
    ];
    for name in given.map(|(name, _)| name).iter().chain(&always) {
        let found = fs::read_to_string(value(&program, name).unwrap());
        assert_eq!(found.unwrap(), "proxied", "{name}");
    }
}

#[test]
fn servers_and_credentials_go_and_other_settings_stay() {
    let gone = "HELM_KUBEAPISERVER HELM_KUBECONTEXT KUBE_HOST KUBE_CTX KUBE_CTX_CLUSTER KUBE_TOKEN \
        K8S_AUTH_HOST KUBERNETES_MASTER KUBERNETES_SERVICE_HOST KUBERNETES_PORT_443_TCP_ADDR \
        KUBERNETES_AUTH_TOKEN KUBE_RS_DEBUG_OVERRIDE_URL KUBE_CONFIG KAPP_KUBECONFIG_YAML";
    let kept = "HELM_NAMESPACE KUBE_FEATURE_WatchListClient KUBE_EDITOR KUBEBUILDER_ASSETS \
        USE_KUBECONFIG KUBERNETES_REQUEST_TIMEOUT KUBEFAULT_DIRECT_KUBECONFIG GOPATH";
    let names = gone.split_whitespace().chain(kept.split_whitespace());
    let given: Vec<_> = names.map(|name| (name, "given")).collect();
    let program = Machine::new().sealed(&given);
    for name in gone.split_whitespace() {
        assert_eq!(value(&program, name), None, "{name}");
    }
    for name in kept.split_whitespace() {
        assert_eq!(value(&program, name).unwrap(), "given", "{name}");
    }
    let later = program.with_env("KUBERNETES_SERVICE_HOST", "ours");
    assert_eq!(value(&later, "KUBERNETES_SERVICE_HOST").unwrap(), "ours");
}

#[test]
fn the_home_is_the_same_but_for_its_kubeconfig() {
    let machine = Machine::new();
    let program = machine.sealed(&[]);
    assert_eq!(read_in_home(&program, ".kube/config").unwrap(), "proxied");
    assert_eq!(read_in_home(&program, ".kube/kuberc"), None);
    assert_eq!(read_in_home(&program, ".netrc").unwrap(), "login");
    assert_eq!(
        value(&program, "GOPATH"),
        machine.at("home/go").to_str().map(String::from)
    );

    fs::remove_dir_all(machine.at("run dir")).unwrap();
    assert_eq!(fs::read(machine.at("home/.kube/config")).unwrap(), b"users");
    assert_eq!(fs::read(machine.at("home/.netrc")).unwrap(), b"login");
}

#[test]
fn a_gopath_that_go_has_stored_is_not_overridden() {
    let machine = Machine::new();
    let stored = machine.at("go.env");
    fs::write(&stored, "GOFLAGS=-v\nGOPATH=/elsewhere\n").unwrap();
    let program = machine.sealed(&[("GOENV", stored.to_str().unwrap())]);
    assert_eq!(value(&program, "GOPATH"), None);
}

#[test]
fn a_jvm_gets_a_shadow_of_its_own_home_and_no_property_that_names_a_cluster() {
    let options = "-Xmx1g -Dkubernetes.master=https://users '-Dkubeconfig=/a b' -Dname=\"a b\"";
    let machine = Machine::new();
    let program = machine.sealed(&[("JAVA_TOOL_OPTIONS", options), ("MAVEN_OPTS", options)]);
    assert_eq!(
        value(&program, "MAVEN_OPTS").unwrap(),
        "-Xmx1g -Dname=\"a b\""
    );
    let tool_options = value(&program, "JAVA_TOOL_OPTIONS").unwrap();
    assert!(tool_options.starts_with("-Xmx1g -Dname=\"a b\" -Duser.home=\""));

    let home = java::chosen_home(&program.environment()).unwrap();
    assert_eq!(fs::read(home.join(".kube/config")).unwrap(), b"proxied");
    assert_eq!(fs::read(home.join(".m2/settings.xml")).unwrap(), b"maven");
}

#[test]
fn two_kubeconfigs_in_one_folder_do_not_mix() {
    let machine = Machine::new();
    let proxied = machine.sealed(&[]);
    let direct = seal(proxied.clone(), &machine.at("run dir/direct")).unwrap();
    assert_eq!(read_in_home(&proxied, ".kube/config").unwrap(), "proxied");
    assert_eq!(read_in_home(&direct, ".kube/config").unwrap(), "direct");
    assert_eq!(direct.shadows[0].original(), machine.at("home"));
    assert_eq!(direct.shadows[1].original(), machine.at("java home"));
}

#[test]
fn a_seal_inside_a_sealed_process_holds_and_loses_nothing() {
    let machine = Machine::new();
    let outer = machine.sealed(&[]);
    let outer_use = outer.shadows[0].enter().unwrap();
    let inheriting = Program {
        shadows: Vec::new(),
        ..outer.clone()
    };
    let inner = seal(inheriting, &machine.at("run dir/direct")).unwrap();
    let inner_use = inner.shadows[0].enter().unwrap();
    assert_eq!(read_in_home(&inner, ".kube/config").unwrap(), "direct");
    assert_eq!(read_in_home(&inner, ".netrc").unwrap(), "login");
    assert_eq!(read_in_home(&outer, ".kube/config").unwrap(), "proxied");

    fs::write(inner.shadows[0].path().join("new"), "kept").unwrap();
    drop(inner_use);
    drop(outer_use);
    assert_eq!(fs::read(machine.at("home/new")).unwrap(), b"kept");
}

#[test]
fn a_kubeconfig_that_a_program_left_in_the_shadow_is_replaced() {
    let machine = Machine::new();
    let link = machine.sealed(&[]).shadows[0].path().join(".kube/config");
    fs::remove_file(&link).unwrap();
    fs::write(&link, "another").unwrap();
    let next = machine.sealed(&[]);
    assert_eq!(read_in_home(&next, ".kube/config").unwrap(), "proxied");
}
