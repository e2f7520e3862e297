//! Requests that wait for their answer. Only untyped calls of the kube crate are used, as its generics compile slowly.

use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use hyper::body::Bytes;
use hyper::header::{HeaderName, HeaderValue};
use hyper::{Method, Request};
use kube::client::Body;
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::{Cause, Error};
use super::interrupt::Interrupt;
use super::resource::{Resource, namespace_of, text_at, version_path};
use super::runtime::RUNTIME;

/// Longer than the apiserver's own limit of a minute, whose error says more.
const REQUEST_LIMIT: Duration = Duration::from_secs(70);
/// A kind answers 429 while its watch cache fills, which takes a moment after its CRD is made.
const BUSY_RETRIES: usize = 50;
const BUSY_PAUSE: Duration = Duration::from_millis(100);
const JSON: &str = "application/json";

/// Clones share their connections. No method may be called from async code.
#[derive(Clone)]
pub struct Client {
    inner: kube::Client,
    interrupt: Interrupt,
}

/// Names and values.
pub type StaticHeaders = &'static [(&'static str, &'static str)];

pub struct List {
    pub resource_version: String,
    /// Each has its `apiVersion` and `kind`.
    pub items: Vec<Value>,
}

impl Client {
    /// A client for the file's current context. It dials the server directly, whatever HTTPS_PROXY says.
    pub fn from_kubeconfig(path: &Path) -> Result<Self, Error> {
        Self::with_headers(path, &[])
    }

    /// The same, with these headers in each request. Their names must be in lower case.
    pub fn with_headers(path: &Path, headers: StaticHeaders) -> Result<Self, Error> {
        let inner =
            RUNTIME
                .block_on(connect(path, headers))
                .map_err(|source| Error::Kubeconfig {
                    path: path.into(),
                    source,
                })?;
        Ok(Self {
            inner,
            interrupt: Interrupt::default(),
        })
    }

    /// Once `interrupt` is raised, each request fails at once, even one that is under way. Watches go on.
    pub fn until(self, interrupt: &Interrupt) -> Self {
        Self {
            interrupt: interrupt.clone(),
            ..self
        }
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    pub fn default_namespace(&self) -> &str {
        self.inner.default_namespace()
    }

    /// Every collection, once. A group whose own server is down is left out.
    pub fn discover(&self) -> Result<Vec<Resource>, Error> {
        let mut paths = vec![version_path("v1")];
        let groups = self.get("/apis")?;
        for group in groups["groups"].as_array().into_iter().flatten() {
            // The preferred version comes first, but it need not serve every kind.
            for version in group["versions"].as_array().into_iter().flatten() {
                paths.push(version_path(text_at(version, "/groupVersion")));
            }
        }
        let mut resources: Vec<Resource> = Vec::new();
        for answer in self.get_all(&paths) {
            let list = match answer {
                Ok(list) => list,
                Err(error) if matches!(error.code(), Some(404 | 503)) => continue,
                Err(error) => return Err(error),
            };
            for found in Resource::all_in(&list) {
                let same =
                    |seen: &Resource| seen.group == found.group && seen.plural == found.plural;
                if !resources.iter().any(same) {
                    resources.push(found);
                }
            }
        }
        Ok(resources)
    }

    /// The collection that an object belongs in, by its `apiVersion` and `kind`.
    pub fn resource_of(&self, object: &Value) -> Result<Resource, Error> {
        let api_version = text_at(object, "/apiVersion");
        let kind = text_at(object, "/kind");
        let list = self.find(&version_path(api_version))?.unwrap_or_default();
        let mut served = Resource::all_in(&list).into_iter();
        served
            .find(|resource| resource.kind == kind)
            .ok_or_else(|| Error::UnknownKind {
                api_version: api_version.into(),
                kind: kind.into(),
            })
    }

    /// A consistent list, across all namespaces.
    pub fn list(&self, resource: &Resource) -> Result<List, Error> {
        let list = self.get(&resource.collection_path(""))?;
        Ok(List::new(resource, list))
    }

    /// The metadata and status of each object. The specs of CRDs can take tens of megabytes once parsed.
    pub fn list_without_specs(&self, resource: &Resource) -> Result<Vec<Value>, Error> {
        #[derive(Deserialize)]
        struct Item {
            metadata: Value,
            status: Option<Value>,
        }
        #[derive(Deserialize)]
        struct Items {
            items: Vec<Item>,
        }
        let path = resource.collection_path("");
        let bytes = RUNTIME.block_on(self.exchange(Method::GET, &path, JSON, None))?;
        let mut objects = Vec::new();
        for Item { metadata, status } in serde_json::from_slice::<Items>(&bytes)?.items {
            objects.push(json!({"metadata": metadata, "status": status}));
        }
        Ok(objects)
    }

    /// Lists many collections at once, as each consistent read can wait 100 ms for the watch cache.
    pub fn list_all(&self, resources: &[Resource]) -> Vec<Result<List, Error>> {
        let paths: Vec<String> = resources
            .iter()
            .map(|each| each.collection_path(""))
            .collect();
        let mut lists = Vec::new();
        for (resource, answer) in resources.iter().zip(self.get_all(&paths)) {
            lists.push(answer.map(|list| List::new(resource, list)));
        }
        lists
    }

    /// `path` may end in a query. An answer that is not JSON, such as `/readyz` gives, is a string.
    pub fn get(&self, path: &str) -> Result<Value, Error> {
        self.send(Method::GET, path, JSON, None)
    }

    pub fn get_all(&self, paths: &[String]) -> Vec<Result<Value, Error>> {
        let requests = paths
            .iter()
            .map(|path| self.request(Method::GET, path, JSON, None));
        RUNTIME.block_on(join_all(requests))
    }

    /// As `get`, but what is not there is no error.
    pub fn find(&self, path: &str) -> Result<Option<Value>, Error> {
        match self.get(path) {
            Ok(object) => Ok(Some(object)),
            Err(error) if error.code() == Some(404) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value, Error> {
        self.send(Method::POST, path, JSON, Some(body))
    }

    pub fn put(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.send(Method::PUT, path, JSON, Some(object))
    }

    /// A JSON merge patch.
    pub fn patch(&self, path: &str, patch: &Value) -> Result<Value, Error> {
        self.send(
            Method::PATCH,
            path,
            "application/merge-patch+json",
            Some(patch),
        )
    }

    /// Server-side apply.
    pub(super) fn apply_patch(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.send(
            Method::PATCH,
            path,
            "application/apply-patch+yaml",
            Some(object),
        )
    }

    /// Deletes as kubectl does, leaving dependents to the garbage collector. It does not wait.
    pub fn delete(&self, path: &str) -> Result<Value, Error> {
        self.delete_with(path, &json!({"propagationPolicy": "Background"}))
    }

    /// `options` is a DeleteOptions.
    pub fn delete_with(&self, path: &str, options: &Value) -> Result<Value, Error> {
        self.send(Method::DELETE, path, JSON, Some(options))
    }

    pub(super) fn namespace_for<'a>(&'a self, object: &'a Value) -> &'a str {
        match namespace_of(object) {
            "" => self.default_namespace(),
            given => given,
        }
    }

    fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Value, Error> {
        RUNTIME.block_on(self.request(method, path, content_type, body))
    }

    async fn request(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Value, Error> {
        parse(&self.exchange(method, path, content_type, body).await?)
    }

    async fn exchange(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Bytes, Error> {
        let request = format!("{method} {path}");
        let exchange = async {
            let answer = self.open(method, path, content_type, body).await?;
            read(answer, &request).await
        };
        let outcome = tokio::select! {
            biased;
            () = self.interrupt.raised() => return Err(Error::Interrupted),
            outcome = tokio::time::timeout(REQUEST_LIMIT, exchange) => outcome,
        };
        outcome.unwrap_or(Err(Error::TimedOut {
            request,
            limit: REQUEST_LIMIT,
        }))
    }

    /// The body of a successful answer, not yet read.
    pub(super) async fn open(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Body, Error> {
        for _ in 0..BUSY_RETRIES {
            match self.open_once(&method, path, content_type, body).await {
                Err(busy) if busy.code() == Some(429) => tokio::time::sleep(BUSY_PAUSE).await,
                answer => return answer,
            }
        }
        self.open_once(&method, path, content_type, body).await
    }

    async fn open_once(
        &self,
        method: &Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<Body, Error> {
        let label = format!("{method} {path}");
        let bytes = body.map(Value::to_string).unwrap_or_default().into_bytes();
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(
                "user-agent",
                concat!("kubefault/", env!("CARGO_PKG_VERSION")),
            )
            .header("content-type", content_type)
            .body(Body::from(bytes))
            .map_err(|cause| unreachable(&label, cause))?;
        let answer = self.inner.send(request).await;
        let answer = answer.map_err(|cause| unreachable(&label, cause))?;
        let status = answer.status();
        if status.is_success() {
            return Ok(answer.into_body());
        }
        let explanation = parse(&read(answer.into_body(), &label).await?)?;
        let message = explanation
            .as_str()
            .unwrap_or(text_at(&explanation, "/message"));
        Err(Error::Refused {
            code: status.as_u16(),
            message: message.trim().into(),
        })
    }
}

impl List {
    fn new(resource: &Resource, mut list: Value) -> Self {
        let mut items = match list.get_mut("items").map(Value::take) {
            Some(Value::Array(items)) => items,
            _ => Vec::new(),
        };
        for item in items.iter_mut().filter_map(Value::as_object_mut) {
            item.insert("apiVersion".into(), resource.api_version().into());
            item.insert("kind".into(), resource.kind.clone().into());
        }
        Self {
            resource_version: text_at(&list, "/metadata/resourceVersion").into(),
            items,
        }
    }
}

async fn connect(path: &Path, headers: StaticHeaders) -> Result<kube::Client, Cause> {
    let mut kubeconfig = Kubeconfig::read_from(path)?;
    // Where the file names no proxy, kube parses HTTPS_PROXY, and fails on one that it cannot read.
    for cluster in kubeconfig
        .clusters
        .iter_mut()
        .flat_map(|named| &mut named.cluster)
    {
        cluster.proxy_url = Some("http://unused.invalid".into());
    }
    let mut config =
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    // kube would retry a 503 for minutes, and an APIService with no server always answers so.
    config.default_retry = false;
    for (name, value) in headers {
        let header = (
            HeaderName::from_static(name),
            HeaderValue::from_static(value),
        );
        config.headers.push(header);
    }
    Ok(kube::Client::try_from(config)?)
}

async fn read(body: Body, request: &str) -> Result<Bytes, Error> {
    let bytes = body.collect_bytes().await;
    bytes.map_err(|cause| unreachable(request, cause))
}

fn parse(bytes: &[u8]) -> Result<Value, Error> {
    if bytes.starts_with(b"{") {
        Ok(serde_json::from_slice(bytes)?)
    } else {
        Ok(String::from_utf8_lossy(bytes).into())
    }
}

pub(super) fn unreachable(request: &str, cause: impl Into<Cause>) -> Error {
    Error::Unreachable {
        request: request.into(),
        source: cause.into(),
    }
}
