//! Each test plays a small program against a ledger: three times for reference, then with a fault.

mod comparison;
mod haunting;
mod history;
mod identity;
mod ignoring;
mod lingering;
mod meaning;
mod outcomes;
mod recording;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::text::digest;
use crate::*;
use kubefault_text::resource::Resource;

const NOW: u64 = 1_800_000_000;

/// A cluster in one run. Everything random in it follows from the run's number.
struct World {
    run: usize,
    draws: usize,
    ledger: Ledger,
    observation: Observation,
    outside: String,
}

impl World {
    fn new(run: usize) -> Self {
        Self::with(run, &[], None)
    }

    fn with(run: usize, initial: &[Value], earlier: Option<&Observation>) -> Self {
        let resources: Vec<Resource> = initial.iter().map(resource_of).collect();
        let objects = resources.iter().zip(initial.iter().cloned()).collect();
        let earlier = earlier.map(|observation| &observation.checkpoints[0].snapshot);
        Self {
            run,
            draws: 0,
            ledger: Ledger::with_secrets(Secrets::default(), Vec::new(), NOW, objects, earlier),
            observation: Observation::default(),
            outside: String::new(),
        }
    }

    fn random(&mut self, length: usize) -> String {
        self.draws += 1;
        let half = |part: u8| digest(format!("{} {} {part}", self.run, self.draws).as_bytes());
        (half(0) + &half(1))[..length].to_owned()
    }

    /// Creates an object as the apiserver would. A name that ends in `-` is a `generateName`.
    fn create(&mut self, kind: &str, name: &str, body: Value) -> Value {
        let mut object = object(kind, name, body);
        if name.ends_with('-') {
            object["metadata"]["generateName"] = name.into();
            object["metadata"]["name"] = format!("{name}{}", self.random(5)).into();
        }
        let uid = [8, 4, 4, 4, 12].map(|length| self.random(length)).join("-");
        object["metadata"]["uid"] = uid.into();
        object["metadata"]["resourceVersion"] = self.draws.to_string().into();
        self.update(&object);
        object
    }

    fn create_child(&mut self, owner: &Value, kind: &str, name: &str, mut body: Value) -> Value {
        let metadata = &owner["metadata"];
        body["metadata"]["ownerReferences"] =
            json!([{"kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"]}]);
        self.create(kind, name, body)
    }

    fn update(&mut self, object: &Value) -> StateChange {
        self.ledger.put(&resource_of(object), object)
    }

    fn delete(&mut self, object: &Value) {
        self.ledger.remove(&resource_of(object), object);
    }

    fn settle(&mut self, step: &str) -> &mut Checkpoint {
        self.observation.checkpoints.push(Checkpoint {
            step: step.to_owned(),
            snapshot: self.ledger.snapshot(&self.outside),
            ..Checkpoint::default()
        });
        self.ledger.begin_step(&format!("after {step}"));
        self.observation.checkpoints.last_mut().unwrap()
    }
}

fn object(kind: &str, name: &str, mut body: Value) -> Value {
    body["kind"] = kind.into();
    body["metadata"]["name"] = name.into();
    body["metadata"]["namespace"] = "default".into();
    if body["metadata"]["managedFields"].is_null() {
        body["metadata"]["managedFields"] = json!([{"manager": "program"}]);
    }
    body
}

fn resource_of(object: &Value) -> Resource {
    let kind = object["kind"].as_str().unwrap();
    let version = match kind {
        "ControllerRevision" | "Deployment" | "ReplicaSet" => "apps/v1",
        "Widget" => "example.com/v1",
        "NetworkPolicy" => "networking.k8s.io/v1",
        "Role" => "rbac.authorization.k8s.io/v1",
        "Job" => "batch/v1",
        "APIService" => "apiregistration.k8s.io/v1",
        "FlowSchema" => "flowcontrol.apiserver.k8s.io/v1",
        "ServiceCIDR" => "networking.k8s.io/v1",
        _ => "v1",
    };
    Resource::known(version, kind, &format!("{}s", kind.to_lowercase()), true)
}

fn secret(password: &str) -> Value {
    json!({"data": {"password": STANDARD.encode(password)}})
}

fn observe(run: usize, program: impl Fn(&mut World)) -> Observation {
    let mut world = World::new(run);
    program(&mut world);
    if world.observation.checkpoints.is_empty() {
        world.settle("create");
    }
    world.observation
}

/// Goes through JSON, as a reference does on its way to a trial.
fn learn(ignore: &[Ignore], program: impl Fn(&mut World)) -> Reference {
    let runs = [0, 1, 2].map(|run| observe(run, &program));
    let text = serde_json::to_string(&Reference::learn(&runs, ignore)).unwrap();
    serde_json::from_str(&text).unwrap()
}

/// The differences that `program` shows when it is told that it met a fault. It must show none
/// otherwise, in many runs.
fn judge(program: impl Fn(&mut World, bool)) -> Vec<Difference> {
    let reference = learn(&[], |world| program(world, false));
    assert_eq!(reference.disagreements(), [""; 0]);
    for run in 3..20 {
        let clean = observe(run, |world| program(world, false));
        assert_eq!(reference.differences(&clean), []);
    }
    let [one, other] =
        [20, 21].map(|run| reference.differences(&observe(run, |world| program(world, true))));
    assert_eq!(identities(&one), identities(&other));
    one
}

fn identities(found: &[Difference]) -> Vec<String> {
    found.iter().map(|each| each.symptom.identity()).collect()
}

fn sentences(program: impl Fn(&mut World, bool)) -> Vec<String> {
    judge(program)
        .into_iter()
        .map(|each| each.sentence)
        .collect()
}
