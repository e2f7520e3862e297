//! The threads that carry the traffic.

use std::io;
use std::sync::mpsc;

const MAX_THREADS: usize = 8;

/// A tokio runtime that can be made, waited on and dropped from within another, as in an async test.
pub struct Runtime {
    handle: tokio::runtime::Handle,
    /// This is `None` only while it is being dropped.
    runtime: Option<tokio::runtime::Runtime>,
}

impl Runtime {
    pub fn new() -> io::Result<Self> {
        // It takes half the cores, since the client and often the apiserver share the machine.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads((cores / 2).clamp(1, MAX_THREADS))
            .thread_name("proxy")
            .enable_all()
            .build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
        })
    }

    /// Runs `future` on the runtime's own threads, and blocks until it is done.
    pub fn wait<T: Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> io::Result<T> {
        let (sender, receiver) = mpsc::channel();
        self.handle.spawn(async move {
            _ = sender.send(future.await);
        });
        receiver.recv().map_err(io::Error::other)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
