//! The two steps that start a proxy.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use socket2::Socket;

use super::dir::Dir;
use super::error::Error;
use super::rotation::TrustFiles;
use super::running::Instance;
use super::runtime::Runtime;
use super::settings::Settings;
use super::{address, kubeconfigs, outputs};
use crate::base::file;
use crate::control::{
    BoardSetup, ControlServer, History, ProxyOwner, ResetHook, Switchboard, resolve_names,
};
use crate::fault::Recorder;
use crate::journal::Writer;
use crate::k8s::kubeconfig::{self, Kubeconfig, Url};
use crate::profile::Mode;
use crate::proxy::{self, Upstream, UpstreamError};
use crate::schedule::EpochSpec;
use crate::tls::{Authority, Front};

const ANY_LOOPBACK_PORT: &str = "127.0.0.1:0";
/// The pause between tries under `--wait-for-upstream`.
const PROBE_INTERVAL: Duration = Duration::from_millis(200);

/// A proxy that has its port and has reached its upstream, but has written nothing yet.
pub struct Prepared {
    settings: Settings,
    real: Kubeconfig,
    upstream: Upstream,
    /// Under `--envtest` there is none, since each apiserver gets a proxy that follows this one.
    socket: Option<Socket>,
    address: SocketAddr,
    runtime: Runtime,
}

/// How a proxy begins, and who drives it.
pub struct Launch {
    pub dir: Dir,
    pub first: EpochSpec,
    /// For a replay, the epochs after the first.
    pub recorded: Option<VecDeque<EpochSpec>>,
    pub owner: ProxyOwner,
    /// What `POST /v1/reset` does.
    pub reset: Option<ResetHook>,
    /// The kubefault binary, without which exec plugins are not wrapped.
    pub executable: Option<PathBuf>,
    /// A journal that can be read back, which the user's may not be.
    pub own_journal: Option<PathBuf>,
    /// Whether every stop is judged as under `--strict`.
    pub strict: bool,
    /// Called when the control API has stopped the proxy.
    pub stopped: Arc<dyn Fn() + Send + Sync>,
}

impl Launch {
    pub fn new(dir: Dir, first: EpochSpec) -> Self {
        Self {
            dir,
            first,
            recorded: None,
            owner: ProxyOwner::Anyone,
            reset: None,
            executable: None,
            own_journal: None,
            strict: false,
            stopped: Arc::new(|| {}),
        }
    }
}

impl Prepared {
    pub fn new(settings: Settings) -> Result<Self, Error> {
        if settings.envtest {
            return Self::leader(settings);
        }
        let real = kubeconfigs::real(&settings)?;
        let mut upstream = Upstream::for_cluster(&real, settings.mode)?;
        let listen = settings.listen.as_deref().unwrap_or(ANY_LOOPBACK_PORT);
        let (socket, address) = address::bind(listen)?;
        address::check(address, &upstream)?;
        let runtime = Runtime::new()?;
        if !settings.no_probe {
            let timeout = settings.wait_for_upstream.unwrap_or_default();
            upstream = runtime.wait(probe(upstream, settings.mode, timeout))??;
        }
        Ok(Self {
            settings,
            real,
            upstream,
            socket: Some(socket),
            address,
            runtime,
        })
    }

    /// A proxy with no port, whose own upstream is never dialled.
    fn leader(settings: Settings) -> Result<Self, Error> {
        if settings.mode != Mode::Terminate {
            return Err(Error::EnvtestInPassthrough);
        }
        let real = Kubeconfig::anonymous(Url::new("http", "envtest.invalid", 80));
        Ok(Self {
            upstream: Upstream::for_cluster(&real, settings.mode)?,
            settings,
            real,
            socket: None,
            address: (Ipv4Addr::UNSPECIFIED, 0).into(),
            runtime: Runtime::new()?,
        })
    }

    pub fn start(self, mut launch: Launch) -> Result<Instance, Error> {
        launch.owner.check(&launch.first.profile)?;
        outputs::check(&self.settings, &launch.dir, &self.real)?;
        let settings = &self.settings;
        let advertised = kubeconfigs::advertised(settings, self.address)?;
        let given_ca = settings.ca_cert.as_deref().zip(settings.ca_key.as_deref());
        let authority = launch.dir.authority(given_ca)?;
        let metrics = settings.metrics_listen.as_deref().map(address::listen);
        let metrics = metrics.transpose()?;
        let control_socket = launch.dir.listen()?;
        let mut trust_files = None;
        let mut direct_kubeconfig = None;
        if !settings.envtest {
            trust_files = Some(self.write_kubeconfigs(&mut launch, &advertised, &authority)?);
            direct_kubeconfig = Some(launch.dir.direct_kubeconfig());
        }

        let names = address::own_names(&advertised, self.address, &settings.san);
        let setup = proxy::Setup {
            mode: settings.mode,
            via_connect: settings.via_connect,
            own_addresses: self.own_addresses(&names, advertised.port),
            front: self.front(authority, names, trust_files)?,
            recorder: self.recorder(&launch)?,
            upstream: self.upstream,
        };
        let users_journal = settings
            .journal
            .clone()
            .filter(|path| !file::is_stream(path));
        let journal = launch.own_journal.or(users_journal);
        let mut history = History::default();
        history.note_warnings(&launch.first.profile, 0);
        let mut first = launch.first;
        first.by_command = launch.owner == ProxyOwner::Command;
        // A journal holds its profile as it was resolved.
        if launch.recorded.is_none()
            && let Some(kubeconfig) = &direct_kubeconfig
        {
            resolve_names(&mut first.profile, kubeconfig);
        }
        if first.profile.seed.is_none() {
            first.profile.seed = Some(draw_seed()?);
        }
        let address = self.address;
        let starting = async move { proxy::start(self.socket, address, setup, first) };
        let proxy = self.runtime.wait(starting)?;
        let proxy = proxy.map_err(|cause| Error::Listen(address.to_string(), cause))?;

        let board_setup = BoardSetup {
            address,
            kubeconfig: launch.dir.kubeconfig(),
            direct_kubeconfig,
            owner: launch.owner,
            reset: launch.reset,
            recorded: launch.recorded,
            journal,
            strict: launch.strict,
            history,
        };
        let board = Arc::new(Switchboard::new(proxy, board_setup));
        let server = ControlServer::start(control_socket, metrics, board.clone(), launch.stopped)?;
        Ok(Instance::new(board, server, self.runtime, launch.dir))
    }

    fn write_kubeconfigs(
        &self,
        launch: &mut Launch,
        advertised: &Url,
        authority: &Authority,
    ) -> Result<TrustFiles, Error> {
        let proxied = kubeconfigs::proxied(
            &self.real,
            &self.settings,
            advertised,
            authority,
            launch.executable.as_deref(),
            launch.dir.path(),
        );
        let direct = kubeconfigs::direct(&self.real, launch.executable.as_deref());
        launch.dir.write_kubeconfigs(&proxied, &direct)?;
        let mut kubeconfig_paths = vec![launch.dir.kubeconfig()];
        if let Some(path) = &self.settings.write_kubeconfig {
            file::write_private(path, proxied.to_yaml())?;
            kubeconfig_paths.push(path.clone());
        }
        let ca_is_given = self.settings.ca_cert.is_some();
        Ok(TrustFiles {
            kubeconfig: proxied,
            kubeconfig_paths,
            certificate: launch.dir.certificate_to_rotate(ca_is_given)?,
        })
    }

    /// The addresses that a client may ask for in a CONNECT.
    fn own_addresses(&self, names: &[String], port: u16) -> Vec<String> {
        let with_port = |name: &String| kubeconfig::host_port(name, port);
        let mut addresses: Vec<_> = names.iter().map(with_port).collect();
        addresses.push(self.upstream.url.address());
        addresses
    }

    /// The served certificate has the upstream's names too, for clients that are redirected to us.
    fn front(
        &self,
        authority: Authority,
        mut names: Vec<String>,
        trust_files: Option<TrustFiles>,
    ) -> Result<Front, Error> {
        names.push(self.upstream.url.host.clone());
        names.push(self.real.cluster.server_name().into());
        names.sort();
        names.dedup();
        let identities = self.upstream.identities.clone();
        let mut front = Front::new(authority, names, identities)?;
        if let Some(files) = trust_files {
            front.on_rotation(Box::new(move |new_ca| files.rewrite(new_ca)));
        }
        Ok(front)
    }

    fn recorder(&self, launch: &Launch) -> Result<Recorder, Error> {
        let mut writers = Vec::new();
        for path in launch.own_journal.iter().chain(&self.settings.journal) {
            writers.push(Writer::create(path)?);
        }
        Ok(Recorder::new(writers))
    }
}

/// Connects to the upstream, trying again until `timeout` has passed.
async fn probe(
    upstream: Upstream,
    mode: Mode,
    timeout: Duration,
) -> Result<Upstream, UpstreamError> {
    let began = Instant::now();
    while let Err(cause) = upstream.probe(mode == Mode::Terminate).await {
        if began.elapsed() >= timeout {
            return Err(cause);
        }
        tracing::debug!(%cause, "the upstream is not up yet");
        tokio::time::sleep(PROBE_INTERVAL).await;
    }
    Ok(upstream)
}

/// A drawn seed has 32 bits, so that it is short enough to retype.
fn draw_seed() -> io::Result<u64> {
    let seed = getrandom::u32().map_err(|cause| io::Error::other(cause.to_string()))?;
    Ok(seed.into())
}
