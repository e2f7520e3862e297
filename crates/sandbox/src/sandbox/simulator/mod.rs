//! What a scheduler, a kubelet and a cloud would write next. These are decisions only: they touch no socket or clock.
//!
//! Addresses and volume names follow from an object's name, so they are the same in every trial, whatever the order of events.

mod addresses;
mod objects;
mod pods;
mod volumes;
mod write;

use serde_json::{Value, json};

use self::addresses::LOAD_BALANCERS;
pub use self::addresses::NODE_ADDRESS;
pub use self::objects::{ObjectKey, Objects, SimulatedKind};
pub use self::pods::has_ended;
pub use self::write::SimulatedWrite;
use crate::cluster::text_at;

/// What every sandbox starts with.
pub fn fixtures() -> [Value; 2] {
    [pods::node(), volumes::default_class()]
}

/// One step for this object, or `None` if it is as it should be. The change that the step makes leads to the next.
pub fn next_write(
    kind: SimulatedKind,
    object: &Value,
    objects: &Objects,
) -> Option<SimulatedWrite> {
    match kind {
        SimulatedKind::Pod => pods::next_write(object, objects),
        SimulatedKind::Claim => volumes::next_write_for_claim(object, objects),
        SimulatedKind::Volume => volumes::next_write_for_volume(object),
        SimulatedKind::Service => next_write_for_service(object, objects),
        SimulatedKind::Job | SimulatedKind::Namespace | SimulatedKind::Definition => None,
    }
}

/// `helm --wait` waits for a load balancer's address. A Service with a class is some other controller's.
fn next_write_for_service(service: &Value, objects: &Objects) -> Option<SimulatedWrite> {
    const ADDRESS: &str = "/status/loadBalancer/ingress/0/ip";
    let spec = &service["spec"];
    let has_ingress = service.pointer("/status/loadBalancer/ingress/0").is_some();
    if spec["type"] != "LoadBalancer" || spec["loadBalancerClass"].is_string() || has_ingress {
        return None;
    }
    let taken = objects
        .all(SimulatedKind::Service)
        .map(|other| text_at(other, ADDRESS));
    let address = addresses::choose(LOAD_BALANCERS, service, taken)?;
    Some(SimulatedWrite::Status(
        json!({"loadBalancer": {"ingress": [{"ip": address}]}}),
    ))
}
