//! Stands in for cert-manager: a Certificate becomes its Secret, and a webhook that asks for a CA gets it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::cluster::{Manifest, items_at, name_of, namespace_of, service_references, text_at};
use crate::tls::{self, Authority};

const FROM_CERTIFICATE: &str = "cert-manager.io/inject-ca-from";
const FROM_SECRET: &str = "cert-manager.io/inject-ca-from-secret";
const DEFINITION: &str = "certificates.cert-manager.io";

/// Manifests that define cert-manager's kinds bring cert-manager itself, and are left as they are.
pub fn stand_in(manifests: &mut Vec<Manifest>) -> Result<(), tls::Error> {
    if manifests.iter().any(|it| name_of(&it.object) == DEFINITION) {
        return Ok(());
    }
    let is_cert_managers =
        |it: &mut Manifest| text_at(&it.object, "/apiVersion").starts_with("cert-manager.io/");
    let mut certificates: Vec<Manifest> = manifests.extract_if(.., is_cert_managers).collect();
    certificates.retain(|it| it.object["kind"] == "Certificate");
    if certificates.is_empty() {
        return Ok(());
    }
    let ca = Authority::named("kubefault webhook CA")?;
    let bundle = BASE64_STANDARD.encode(ca.certificate_pem());
    for Manifest { object, .. } in manifests.iter_mut() {
        if certificates.iter().any(|it| asks_for(object, &it.object)) {
            inject(object, &bundle);
        }
    }
    for Manifest { origin, object } in certificates {
        let object = secret_for(&object, &ca)?;
        manifests.push(Manifest { origin, object });
    }
    Ok(())
}

fn asks_for(object: &Value, certificate: &Value) -> bool {
    let namespace = match namespace_of(certificate) {
        "" => "default",
        given => given,
    };
    let secret = text_at(certificate, "/spec/secretName");
    let annotations = &object["metadata"]["annotations"];
    annotations[FROM_CERTIFICATE] == format!("{namespace}/{}", name_of(certificate))
        || annotations[FROM_SECRET] == format!("{namespace}/{secret}")
}

fn inject(object: &mut Value, bundle: &str) {
    for pointer in service_references(object) {
        if let Some(Value::Object(client_config)) = object.pointer_mut(&pointer) {
            client_config.insert("caBundle".into(), bundle.into());
        }
    }
}

fn secret_for(certificate: &Value, ca: &Authority) -> Result<Value, tls::Error> {
    let hosts: Vec<&str> = items_at(certificate, "/spec/dnsNames")
        .chain(items_at(certificate, "/spec/ipAddresses"))
        .filter_map(Value::as_str)
        .collect();
    let issued = ca.issue_to_server(name_of(certificate), &hosts)?;
    let template = &certificate["spec"]["secretTemplate"];
    Ok(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "kubernetes.io/tls",
        "metadata": {
            "name": text_at(certificate, "/spec/secretName"),
            "namespace": namespace_of(certificate),
            "labels": template["labels"].as_object().cloned().unwrap_or_default(),
        },
        "data": {
            "ca.crt": BASE64_STANDARD.encode(ca.certificate_pem()),
            "tls.crt": BASE64_STANDARD.encode(issued.chain),
            "tls.key": BASE64_STANDARD.encode(issued.key),
        },
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(objects: &[&Value]) -> Vec<Value> {
        let manifest = |object: &&Value| Manifest {
            origin: String::new(),
            object: (*object).clone(),
        };
        let mut manifests = objects.iter().map(manifest).collect();
        stand_in(&mut manifests).unwrap();
        manifests.into_iter().map(|it| it.object).collect()
    }

    #[test]
    fn a_certificate_becomes_a_secret_whose_ca_goes_to_those_that_ask() {
        let hook = json!({"clientConfig": {"service": {"name": "hook"}}});
        let issuer = json!({"apiVersion": "cert-manager.io/v1", "kind": "Issuer"});
        let certificate = json!({
            "apiVersion": "cert-manager.io/v1", "kind": "Certificate",
            "metadata": {"name": "serving", "namespace": "system"},
            "spec": {"secretName": "tls", "dnsNames": ["hook.system.svc"]},
        });
        let conversion = json!({
            "kind": "CustomResourceDefinition",
            "metadata": {"annotations": {FROM_CERTIFICATE: "system/serving"}},
            "spec": {"conversion": {"webhook": hook}},
        });
        let own = json!({"kind": "MutatingWebhookConfiguration", "webhooks": [hook]});

        let objects = after(&[&issuer, &certificate, &conversion, &own]);
        let [injected, untouched, secret] = &objects[..] else {
            panic!("{objects:?}");
        };
        assert_eq!((namespace_of(secret), name_of(secret)), ("system", "tls"));
        let bundle = text_at(injected, "/spec/conversion/webhook/clientConfig/caBundle");
        assert_eq!(secret["data"]["ca.crt"], bundle);
        assert_eq!(*untouched, own);

        let definition = json!({"metadata": {"name": DEFINITION}});
        assert_eq!(after(&[&definition, &certificate])[1], certificate);
    }
}
