//! A run's side of `--envtest`: it serves each stand-in, and notices the suites that never came.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::{self, BufReader};
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, SystemTime};

use super::apiserver::{PlacedApiserver, RivalInstaller};
use super::processes;
use super::protocol::{self, APISERVER_VARIABLE, Arrival, Listening, RunAnswer};
use crate::base::lock;
use crate::base::os::unix_socket;
use crate::base::text::printable;
use crate::journal::{Note, Record};
use crate::proxy::ProxyHandle;
use crate::sandbox::APISERVER;
use crate::schedule::suite::Suite;

/// An apiserver takes some seconds to start, so none is missed at this rate.
const BYPASS_INTERVAL: Duration = Duration::from_millis(500);
const TEMPORARY: &str = "tmp";
const EVENTUALLY_TIMEOUT: &str = "GOMEGA_DEFAULT_EVENTUALLY_TIMEOUT";
/// Gomega's own second is shorter than a search's faults. This outlasts them, and still ends
/// before a trial counts as hung.
const PATIENCE: &str = "15s";
const KUBECONFIG: &str = "no-cluster";
/// An empty kubeconfig would send clients to localhost:8080. With this one they fail, and quote the name.
const NO_CLUSTER: &str =
    "apiVersion: v1\nkind: Config\ncurrent-context: no-other-cluster-under-kubefault-envtest\n";

/// The suites of one run. It serves stand-ins until it is dropped.
pub struct Suites {
    desk: Arc<StandInDesk>,
    go_flags: String,
}

/// What the threads that serve stand-ins share.
struct StandInDesk {
    leader: ProxyHandle,
    /// It holds the link that envtest starts, and the socket.
    folder: PathBuf,
    /// What the suites' names are relative to.
    root: PathBuf,
    install_rival: RivalInstaller,
    seen: Mutex<SuitesSeen>,
}

#[derive(Default)]
struct SuitesSeen {
    any_arrived: bool,
    /// One for each apiserver that has been served.
    served: Vec<Arc<Suite>>,
    /// By suite, why its latest stand-in could not serve. envtest tries again, and may then succeed.
    failures: BTreeMap<String, String>,
    /// By suite, the program that it started in place of a stand-in.
    bypasses: BTreeMap<String, String>,
}

impl Suites {
    /// `dir` is the run's private directory.
    pub fn start(
        leader: &ProxyHandle,
        dir: &Path,
        install_rival: RivalInstaller,
    ) -> io::Result<Self> {
        let folder = dir.join("envtest");
        fs::create_dir(&folder)?;
        fs::create_dir(dir.join(TEMPORARY))?;
        fs::write(folder.join(KUBECONFIG), NO_CLUSTER)?;
        symlink(env::current_exe()?, folder.join(APISERVER))?;
        if let Some(named) = env::var_os(APISERVER_VARIABLE)
            && !named.is_empty()
        {
            symlink(named, folder.join(protocol::USERS_APISERVER))?;
        }
        let listener = unix_socket::bind(&folder.join(protocol::SOCKET))?;
        let desk = Arc::new(StandInDesk {
            leader: leader.clone(),
            folder,
            root: env::current_dir()?,
            install_rival,
            seen: Mutex::default(),
        });
        let accepting = Arc::downgrade(&desk);
        thread::Builder::new()
            .name("stand-ins".into())
            .spawn(move || accept_all(&listener, &accepting))?;
        let watching = Arc::downgrade(&desk);
        thread::Builder::new()
            .name("bypasses".into())
            .spawn(move || watch_for_bypasses(&watching))?;
        Ok(Self {
            desk,
            go_flags: go_flags_without_cache(),
        })
    }

    /// The variables that lead a suite to us.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let folder = &self.desk.folder;
        let patience = env::var_os(EVENTUALLY_TIMEOUT).filter(|given| !given.is_empty());
        vec![
            (
                EVENTUALLY_TIMEOUT.into(),
                patience.unwrap_or(PATIENCE.into()),
            ),
            (APISERVER_VARIABLE.into(), folder.join(APISERVER).into()),
            ("GOFLAGS".into(), self.go_flags.clone().into()),
            ("GODEBUG".into(), go_debug_without_cache().into()),
            // A suite that is killed leaves its etcd's data behind, and here that goes with the run.
            ("TMPDIR".into(), folder.with_file_name(TEMPORARY).into()),
        ]
    }

    /// What to seal the command with. A suite has its own apiserver, so this leads nowhere.
    pub fn kubeconfig(&self) -> PathBuf {
        self.desk.folder.join(KUBECONFIG)
    }

    /// Journals a note for each sign that tests ran with no faults. The command must have ended.
    pub fn note_what_was_untested(&self) {
        let leader = &self.desk.leader;
        for message in lock(&self.desk.seen).sentences() {
            leader.record(|t, epoch| {
                Record::Note(Note {
                    t,
                    epoch,
                    conn: None,
                    message,
                    untested: true,
                })
            });
        }
    }
}

impl StandInDesk {
    /// Serves one stand-in for as long as it runs.
    fn attend(&self, socket: &UnixStream) -> io::Result<()> {
        let mut messages = BufReader::new(socket.try_clone()?);
        let arrival: Arrival = protocol::receive(&mut messages)?;
        let suite = suite_name(&self.root, &arrival.folder);
        lock(&self.seen).any_arrived = true;

        let placed = arrival.request.and_then(|request| {
            let placed = PlacedApiserver::new(&request, &arrival.folder, &self.folder);
            placed.map_err(|cause| cause.to_string())
        });
        let placed = match placed {
            Ok(placed) => placed,
            Err(cause) => return self.refuse(socket, suite, cause),
        };
        protocol::send(socket, &RunAnswer::Ok(placed.placement()))?;

        let Listening = protocol::receive(&mut messages)?;
        let served = match placed.serve(&suite, &self.leader, self.install_rival) {
            Ok(served) => served,
            Err(cause) => return self.refuse(socket, suite, cause.to_string()),
        };
        tracing::info!("standing in for the apiserver of {}", printable(&suite));
        lock(&self.seen).failures.remove(&suite);
        lock(&self.seen)
            .served
            .extend(served.proxy.plan().suite.clone());
        protocol::send(socket, &RunAnswer::Ok(()))?;

        _ = io::copy(&mut messages, &mut io::sink());
        Ok(())
    }

    fn refuse(&self, socket: &UnixStream, suite: String, cause: String) -> io::Result<()> {
        lock(&self.seen).failures.insert(suite, cause.clone());
        protocol::send(socket, &RunAnswer::<()>::Err(cause))
    }
}

impl SuitesSeen {
    fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for (suite, cause) in &self.failures {
            sentences.push(format!("the suite `{suite}` got no apiserver: {cause}"));
        }
        for (suite, program) in &self.bypasses {
            sentences.push(format!(
                "the suite `{suite}` bypassed kubefault and met no faults: it started {program} itself. \
                 It must not set DownloadBinaryAssets, the apiserver's Path or {APISERVER_VARIABLE}"
            ));
        }
        let any_tested = self
            .served
            .iter()
            .any(|suite| suite.start_up_ended().is_some());
        if !sentences.is_empty() || any_tested {
            return sentences;
        }
        if self.any_arrived {
            return vec![
                "no suite made a request after its start-up, so nothing met faults".into(),
            ];
        }
        vec![
            "no suite started an apiserver through kubefault, so nothing met faults. If `go test` printed \
             \"(cached)\", it answered from its cache: give it -count=1. Otherwise no test ran envtest, or \
             the suite uses an existing cluster or names its own kube-apiserver"
                .into(),
        ]
    }
}

fn accept_all(listener: &UnixListener, desk: &Weak<StandInDesk>) {
    for socket in listener.incoming().flatten() {
        let Some(desk) = desk.upgrade() else {
            return;
        };
        // A stand-in that dies part way has nothing more to be told.
        thread::spawn(move || _ = desk.attend(&socket));
    }
}

fn watch_for_bypasses(desk: &Weak<StandInDesk>) {
    while let Some(desk) = desk.upgrade() {
        for bypass in processes::bypasses(&desk.folder) {
            let suite = suite_name(&desk.root, &bypass.working_directory);
            lock(&desk.seen).bypasses.insert(suite, bypass.program);
        }
        drop(desk);
        thread::sleep(BYPASS_INTERVAL);
    }
}

/// The package's folder as seen from `root`, which is the same in every run and on every machine.
fn suite_name(root: &Path, package: &Path) -> String {
    let name = match package.strip_prefix(root) {
        Ok(relative) => relative.as_os_str(),
        Err(_) => package.file_name().unwrap_or_default(),
    };
    if name.is_empty() {
        return ".".into();
    }
    // These mean something in a key or in a `match`.
    name.to_string_lossy().replace([']', '*', ','], "_")
}

/// `go test` does not run a package whose result it has cached, unless it is given `-count`.
fn go_flags_without_cache() -> String {
    // The variable hides what `go env -w` has saved, so Go is asked for the flags in effect.
    let asked = Command::new("go")
        .args(["env", "GOFLAGS"])
        .stdin(Stdio::null())
        .output();
    let flags = match asked {
        Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).into(),
        _ => env::var("GOFLAGS").unwrap_or_default(),
    };
    // A later -count of the user's own wins.
    format!("-count=1 {flags}").trim_end().into()
}

/// A Makefile may replace GOFLAGS. But a cached result is also used only under the same GODEBUG, in
/// which Go ignores a setting that it does not know.
fn go_debug_without_cache() -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let ours = format!("kubefault={}", now.as_nanos());
    match env::var("GODEBUG") {
        Ok(given) if !given.is_empty() => format!("{ours},{given}"),
        _ => ours,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suites_name_holds_no_path_of_the_machine() {
        let name = |package: &str| suite_name("/src/app".as_ref(), package.as_ref());
        assert_eq!(name("/src/app"), ".");
        assert_eq!(name("/src/app/internal/controller"), "internal/controller");
        assert_eq!(name("/elsewhere/a] b"), "a_ b");
    }
}
