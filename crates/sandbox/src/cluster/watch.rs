//! Following the changes to a collection.

use std::time::Duration;

use http_body_util::BodyExt;
use hyper::Method;
use serde_json::Value;
use tokio::task::JoinHandle;

use super::client::{Client, unreachable};
use super::error::Error;
use super::resource::{Resource, text_at};
use super::runtime::RUNTIME;

/// Keeps a watch that the server ends at once from spinning.
const RESUME_PAUSE: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub enum WatchUpdate {
    Added(Value),
    Modified(Value),
    Deleted(Value),
}

/// The watch ends when this is dropped.
pub struct WatchHandle(JoinHandle<()>);

impl Client {
    /// Gives `deliver` each change after `resource_version` in any namespace, resuming when the server ends the stream.
    /// With an empty version, the objects that exist come first, as `Added`. An error, such as 410, is the last delivery.
    ///
    /// `deliver` runs on the thread that all clients share, so it must not block or call a client: send to a channel.
    pub fn watch(
        &self,
        resource: &Resource,
        resource_version: &str,
        deliver: impl FnMut(Result<WatchUpdate, Error>) + Send + 'static,
    ) -> WatchHandle {
        let follower = Follower {
            client: self.clone(),
            collection: resource.collection_path(""),
            resource_version: resource_version.into(),
            deliver: Box::new(deliver),
        };
        WatchHandle(RUNTIME.spawn(follower.run()))
    }
}

impl Drop for WatchHandle {
    fn drop(&mut self) {
        self.0.abort();
    }
}

struct Follower {
    client: Client,
    collection: String,
    resource_version: String,
    deliver: Box<dyn FnMut(Result<WatchUpdate, Error>) + Send>,
}

impl Follower {
    async fn run(mut self) {
        loop {
            if let Err(error) = self.read_stream().await {
                (self.deliver)(Err(error));
                return;
            }
            tokio::time::sleep(RESUME_PAUSE).await;
        }
    }

    async fn read_stream(&mut self) -> Result<(), Error> {
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&resourceVersion={}",
            self.collection, self.resource_version
        );
        let client = self.client.clone();
        let mut body = client
            .open(Method::GET, &path, "application/json", None)
            .await?;
        let mut pending = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| unreachable(&format!("GET {path}"), cause))?;
            let Some(data) = frame.data_ref() else {
                continue;
            };
            for piece in data.split_inclusive(|byte| *byte == b'\n') {
                pending.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    // A CRD can take megabytes, which the watch must not keep.
                    let line = std::mem::take(&mut pending);
                    self.pass_on(serde_json::from_slice(&line)?)?;
                }
            }
        }
        Ok(())
    }

    fn pass_on(&mut self, mut line: Value) -> Result<(), Error> {
        let object = line.get_mut("object").map(Value::take).unwrap_or_default();
        self.resource_version = text_at(&object, "/metadata/resourceVersion").into();
        match text_at(&line, "/type") {
            "ADDED" => (self.deliver)(Ok(WatchUpdate::Added(object))),
            "MODIFIED" => (self.deliver)(Ok(WatchUpdate::Modified(object))),
            "DELETED" => (self.deliver)(Ok(WatchUpdate::Deleted(object))),
            "BOOKMARK" => {}
            _ => {
                let code = object["code"]
                    .as_u64()
                    .and_then(|code| code.try_into().ok());
                return Err(Error::Refused {
                    code: code.unwrap_or(500),
                    message: text_at(&object, "/message").into(),
                });
            }
        }
        Ok(())
    }
}
