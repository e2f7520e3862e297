//! The cluster as a pod's ServiceAccount finds it: its Secrets and ConfigMaps, its tokens and its rights.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::error::Error;
use super::sources::{SourceKind, Sources};
use crate::base::lock;
use crate::cluster::{Client, Resource, namespace_of, text_at};
use crate::k8s::rbac::Permission;

/// No run lasts this long, so no token is ever renewed.
const TOKEN_SECONDS: u64 = 30 * 24 * 3600;
/// Every pod finds the apiserver's CA in this ConfigMap.
const ROOT_CA: &str = "kube-root-ca.crt";

pub struct Account {
    client: Client,
    pod: Value,
    /// The CA of what the pod takes for the apiserver.
    ca: String,
    tokens: Mutex<BTreeMap<String, String>>,
}

impl Account {
    pub fn new(client: Client, pod: Value, ca: &[u8]) -> Self {
        Self {
            client,
            pod,
            ca: String::from_utf8_lossy(ca).into(),
            tokens: Mutex::default(),
        }
    }

    pub fn name(&self) -> &str {
        match text_at(&self.pod, "/spec/serviceAccountName") {
            "" => "default",
            name => name,
        }
    }

    /// Whether RBAC lets the account do this. A 403 may also come from a webhook or a quota, or for a namespace that is going.
    pub fn may(&self, permission: &Permission) -> Result<bool, Error> {
        let namespace = namespace_of(&self.pod);
        let review = json!({"spec": {
            "user": format!("system:serviceaccount:{namespace}:{}", self.name()),
            "groups": [
                "system:authenticated",
                "system:serviceaccounts",
                format!("system:serviceaccounts:{namespace}"),
            ],
            "resourceAttributes": permission,
        }});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        Ok(self.client.post(path, &review)?["status"]["allowed"] == true)
    }
}

impl Sources for Account {
    fn pod(&self) -> &Value {
        &self.pod
    }

    fn find(&self, kind: SourceKind, name: &str) -> Result<Option<Value>, Error> {
        if kind == SourceKind::ConfigMap && name == ROOT_CA {
            return Ok(Some(json!({"data": {"ca.crt": self.ca}})));
        }
        let path = kind.resource().object_path(namespace_of(&self.pod), name);
        Ok(self.client.find(&path)?)
    }

    fn token(&self, audience: &str) -> Result<String, Error> {
        let mut tokens = lock(&self.tokens);
        if let Some(token) = tokens.get(audience) {
            return Ok(token.clone());
        }
        let mut request = json!({"spec": {"expirationSeconds": TOKEN_SECONDS}});
        if !audience.is_empty() {
            request["spec"]["audiences"] = json!([audience]);
        }
        let accounts = Resource::known("v1", "ServiceAccount", "serviceaccounts", true);
        let path = accounts.object_path(namespace_of(&self.pod), self.name());
        let answer = self.client.post(&format!("{path}/token"), &request)?;
        let token = text_at(&answer, "/status/token").to_owned();
        tokens.insert(audience.into(), token.clone());
        Ok(token)
    }
}
