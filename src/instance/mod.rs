//! Puts a whole proxy together: its upstream, port, directory, kubeconfigs and control API.

mod dir;
mod kubeconfigs;
mod settings;

use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use socket2::Socket;

pub use self::dir::{Dir, default_path, wait_until_free};
pub use self::settings::Settings;
use crate::base::file;
use crate::control::{Server, Switchboard};
use crate::fault::Recorder;
use crate::journal::{self, EndRecord, Record, Writer};
use crate::k8s::kubeconfig::{self, Kubeconfig, Url};
use crate::profile::Mode;
use crate::proxy::{self, Shared, Upstream, UpstreamError};
use crate::schedule::EpochSpec;
use crate::tls::{self, Front, Identities, Trust};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Kubeconfig(#[from] kubeconfig::Error),
    #[error(transparent)]
    File(#[from] file::Error),
    #[error(transparent)]
    Tls(#[from] tls::Error),
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    #[error("{0}: {1}")]
    Address(&'static str, String),
    #[error("cannot listen on {0}: {1}{hint}", hint = if .1.kind() == io::ErrorKind::AddrInUse { "; choose another address" } else { "" })]
    Listen(String, io::Error),
    #[error(
        "the upstream {0} is this proxy's own address; use the cluster's kubeconfig, not one that kubefault wrote"
    )]
    Loop(String),
    #[error(
        "the proxy-url has a password, which anyone who can reach {0} could use; listen on a loopback address"
    )]
    PasswordExposed(SocketAddr),
    #[error("a proxy is already running in {0}; `kubefault stop` it, or give another --dir")]
    AlreadyRunning(PathBuf),
    #[error("cannot open the control socket in {0}: {1}; a shorter --dir or TMPDIR may help")]
    ControlSocket(PathBuf, io::Error),
    #[error("cannot start the proxy: {0}")]
    System(#[from] io::Error),
}

/// Everything that can fail slowly is done, and nothing is on disk yet.
pub struct Prepared {
    settings: Settings,
    real: Kubeconfig,
    upstream: Upstream,
    socket: Socket,
    address: SocketAddr,
    runtime: Runtime,
}

/// How a proxy begins, and who drives it.
pub struct Launch {
    pub dir: Dir,
    pub first: EpochSpec,
    /// For a replay, the epochs after the first.
    pub recorded: Option<VecDeque<EpochSpec>>,
    pub for_command: bool,
    /// The kubefault binary, without which exec plugins are not wrapped.
    pub executable: Option<PathBuf>,
    /// A journal that can be read back, which the user's may not be.
    pub own_journal: Option<PathBuf>,
    /// Called when the control API has stopped the proxy.
    pub stopped: Arc<dyn Fn() + Send + Sync>,
}

/// A running proxy. Dropping it stops it and removes its credentials.
pub struct Instance {
    pub board: Arc<Switchboard>,
    ended: bool,
    _server: Server,
    _runtime: Runtime,
    pub dir: Dir,
}

impl Launch {
    pub fn new(dir: Dir, first: EpochSpec) -> Self {
        Self {
            dir,
            first,
            recorded: None,
            for_command: false,
            executable: None,
            own_journal: None,
            stopped: Arc::new(|| {}),
        }
    }
}

impl Prepared {
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let real = kubeconfigs::real(&settings)?;
        let cluster = &real.cluster;
        // Only terminate and an https proxy verify anyone, and the system's roots are slow to load.
        let verifies = cluster.server.is_tls()
            && (settings.mode == Mode::Terminate
                || cluster.ca.is_some()
                || cluster.proxy.is_some());
        let identities = Identities::new(if verifies {
            Trust::new(cluster.ca.as_deref(), cluster.insecure)?
        } else {
            Trust::nobody()
        })?;
        if let Some((chain, key)) = real
            .user
            .identity
            .as_ref()
            .filter(|_| settings.mode == Mode::Terminate)
        {
            identities.learn(chain, key)?;
        }
        let upstream = Upstream::new(cluster, Arc::new(identities));

        let listen = settings.listen.as_deref().unwrap_or("127.0.0.1:0");
        let cannot_listen = |cause| Error::Listen(listen.into(), cause);
        let socket = proxy::bind(resolve(listen).map_err(cannot_listen)?).map_err(cannot_listen)?;
        let address = socket
            .local_addr()?
            .as_socket()
            .ok_or(io::Error::from(io::ErrorKind::AddrNotAvailable))?;
        if is_own(&upstream.url, address) && upstream.proxy.is_none() {
            return Err(Error::Loop(upstream.url.address()));
        } else if upstream
            .proxy
            .as_ref()
            .is_some_and(|proxy| proxy.credentials().is_some())
            && !address.ip().is_loopback()
        {
            return Err(Error::PasswordExposed(address));
        }

        let runtime = Runtime::new()?;
        let (with_tls, patience, wanted) = (
            settings.mode == Mode::Terminate,
            settings.wait_for_upstream,
            !settings.no_probe,
        );
        let upstream = runtime.wait(async move {
            let began = Instant::now();
            while wanted && let Err(cause) = upstream.probe(with_tls).await {
                if began.elapsed() >= patience.unwrap_or_default() {
                    return Err(cause);
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            Ok(upstream)
        })??;
        Ok(Self {
            settings,
            real,
            upstream,
            socket,
            address,
            runtime,
        })
    }

    pub fn start(self, mut launch: Launch) -> Result<Instance, Error> {
        let Self {
            settings,
            real,
            upstream,
            socket,
            address,
            runtime,
        } = self;
        let outputs = [launch.dir.kubeconfig(), launch.dir.direct_kubeconfig()];
        outputs
            .iter()
            .chain(&settings.write_kubeconfig)
            .try_for_each(|path| kubeconfigs::check_replaceable(path, &real))?;
        settings
            .journal
            .iter()
            .try_for_each(|path| file::may_replace(path, journal::MARK, "not a journal"))?;

        let advertised = kubeconfigs::advertised(&settings, address)?;
        let authority = launch
            .dir
            .authority(settings.ca_cert.as_deref().zip(settings.ca_key.as_deref()))?;
        let proxied = kubeconfigs::proxied(
            &real,
            &settings,
            &advertised,
            &authority,
            launch.executable.as_deref(),
            launch.dir.path(),
        );
        let mut names = vec![
            advertised.host.clone(),
            "localhost".into(),
            "127.0.0.1".into(),
            "::1".into(),
        ];
        names.extend(
            settings
                .san
                .iter()
                .cloned()
                .chain((!address.ip().is_unspecified()).then(|| address.ip().to_string())),
        );
        let mut own_addresses: Vec<_> = names
            .iter()
            .map(|name| kubeconfig::host_port(name, advertised.port))
            .collect();
        own_addresses.push(upstream.url.address());
        names.extend([upstream.url.host.clone(), real.cluster.server_name().into()]);
        names.sort();
        names.dedup();

        let metrics = settings.metrics_listen.as_deref().map(|at| {
            resolve(at)
                .and_then(TcpListener::bind)
                .map_err(|cause| Error::Listen(at.into(), cause))
        });
        let (metrics, control_socket) = (metrics.transpose()?, launch.dir.listen()?);
        launch.dir.write_kubeconfigs(&proxied, &real)?;
        if let Some(path) = &settings.write_kubeconfig {
            file::write_private(path, proxied.to_yaml())?;
        }
        let journals = launch.own_journal.iter().chain(&settings.journal);
        let shared = Shared {
            mode: settings.mode,
            via_connect: settings.via_connect,
            front: Front::new(authority, names, upstream.identities.clone())?,
            upstream,
            recorder: Recorder::new(
                journals
                    .map(|path| Writer::create(path))
                    .collect::<Result<_, _>>()?,
            ),
            own_addresses,
            counts: Default::default(),
            blackholes: Default::default(),
        };
        // Drawn seeds stay short enough to retype.
        launch.first.profile.seed.get_or_insert(
            getrandom::u32()
                .map_err(|cause| io::Error::other(cause.to_string()))?
                .into(),
        );
        let first = EpochSpec {
            by_command: launch.for_command,
            ..launch.first
        };
        let proxy = runtime.wait(async move { proxy::start(socket, address, shared, first) })?;
        let board = Arc::new(Switchboard {
            proxy: proxy.map_err(|cause| Error::Listen(address.to_string(), cause))?,
            address,
            kubeconfig: launch.dir.kubeconfig(),
            for_command: launch.for_command,
            recorded: launch.recorded.map(Mutex::new),
        });
        let server = Server::start(control_socket, metrics, board.clone(), launch.stopped)?;
        Ok(Instance {
            board,
            ended: false,
            _server: server,
            _runtime: runtime,
            dir: launch.dir,
        })
    }
}

impl Instance {
    /// Stops the proxy and closes the journal. Fails if any of the journal could not be written.
    pub fn end(&mut self, how: EndRecord) -> Result<(), file::Error> {
        let proxy = &self.board.proxy;
        let recorder = &proxy.shared.recorder;
        if !std::mem::replace(&mut self.ended, true) {
            proxy.stop();
            recorder.write(|| {
                Record::End(EndRecord {
                    t: journal::seconds(recorder.now()),
                    epoch: proxy.plan().epoch,
                    ..how
                })
            });
        }
        recorder.flush()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        _ = self.end(EndRecord::default());
    }
}

/// A runtime that can be made, waited on and dropped from within another, as in an async test.
struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    fn new() -> io::Result<Self> {
        // Half the cores, since the client and often the apiserver share the machine.
        let threads = std::thread::available_parallelism()
            .map_or(1, |cores| cores.get() / 2)
            .clamp(1, 8);
        Ok(Self(Some(
            tokio::runtime::Builder::new_multi_thread()
                .worker_threads(threads)
                .thread_name("proxy")
                .enable_all()
                .build()?,
        )))
    }

    fn wait<T: Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> io::Result<T> {
        let (sender, receiver) = mpsc::channel();
        self.0
            .as_ref()
            .map(|runtime| runtime.spawn(async move { _ = sender.send(future.await) }));
        receiver.recv().map_err(io::Error::other)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// `8443` and `:8443` mean that port on loopback.
fn resolve(address: &str) -> io::Result<SocketAddr> {
    match address.trim_start_matches(':').parse() {
        Ok(port) => Ok(SocketAddr::from(([127, 0, 0, 1], port))),
        Err(_) => address
            .to_socket_addrs()?
            .min()
            .ok_or(io::ErrorKind::AddrNotAvailable.into()),
    }
}

fn is_own(upstream: &Url, listening: SocketAddr) -> bool {
    let reaches_us = |address: SocketAddr| {
        address == listening || listening.ip().is_unspecified() && address.ip().is_loopback()
    };
    upstream.port == listening.port()
        && upstream
            .address()
            .to_socket_addrs()
            .is_ok_and(|mut found| found.any(reaches_us))
}
