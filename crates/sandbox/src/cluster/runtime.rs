//! Where the requests of every client run.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// One thread serves the connections of every client, apart from the proxy's.
pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("cluster-client")
        .enable_all()
        .build()
        .expect("the system allows one more thread")
});
