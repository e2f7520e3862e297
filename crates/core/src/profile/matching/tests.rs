use super::*;
use crate::k8s::request::Request;
use crate::profile::{ClientFacts, Profile};

const POD: &str = "GET /api/v1/namespaces/a/pods/box";
const LOG: &str = "GET /api/v1/namespaces/a/pods/box/log";
const EXEC: &str = "POST /api/v1/namespaces/a/pods/b/exec?command=ls";
const DEPLOYMENT: &str = "GET /apis/apps/v1/namespaces/a/deployments/1.10";
const SCALE: &str = "PUT /apis/apps/v1/namespaces/a/deployments/b/scale";
const KNATIVE: &str = "GET /apis/serving.knative.dev/v1/namespaces/a/services";
const WIDGET: &str = "GET /apis/example.com/v1/widgets";

fn profile(matcher: &str) -> Profile {
    let rule = format!("match: {matcher}\nfault: eof");
    Profile::parse_rules("f", &rule, None).unwrap()
}

fn holds(profile: &Profile, client: &ClientFacts, request: &Request) -> bool {
    let subject = Subject {
        client,
        request: Some(request),
        code: None,
        event: None,
    };
    let matcher = &profile.rules[0].matcher;
    let fingerprint = Fingerprint::of(subject.request);
    matcher.prefilter().admits(&fingerprint) && matcher.holds(&subject, "")
}

#[track_caller]
fn check(cases: &[(&str, &str, bool)]) {
    for (matcher, line, expected) in cases {
        let profile = profile(matcher);
        let found = holds(&profile, &ClientFacts::default(), &Request::from_line(line));
        assert_eq!(found, *expected, "{matcher} on {line}");
        assert_eq!(profile.warnings, [""; 0], "{matcher}");
    }
}

#[test]
fn matching_follows_rbac() {
    check(&[
        ("{resource: pods}", EXEC, false),
        ("{resource: pods, subresource: exec}", EXEC, true),
        ("{resource: pods/exec}", EXEC, true),
        ("{resource: '*/exec'}", EXEC, true),
        ("{resource: 'pods/*'}", POD, false),
        ("{resource: 'p*'}", EXEC, false),
        ("{resource: '*'}", EXEC, true),
        ("{resource: '*'}", "GET /version", false),
        ("{group: core}", "GET /api", false),
        ("{group: core, namespace: a, name: 'b*'}", EXEC, true),
        ("{query: {command: [cat, 'l*']}}", EXEC, true),
        ("{query: {stdin: '*'}}", EXEC, false),
        ("{not: [{verb: get}, {subresource: exec}]}", EXEC, false),
        ("{not: {verb: create, namespace: other}}", EXEC, true),
        ("{method: post, path: '/api/*'}", EXEC, true),
        ("{upgrade: none, protocol: h2}", EXEC, true),
    ]);
}

#[test]
fn resources_are_named_as_for_kubectl() {
    check(&[
        ("{resource: Pod}", POD, true),
        ("{resource: po}", POD, true),
        ("{resource: pods.v1.}", POD, true),
        ("{kind: Pod}", POD, true),
        ("{kind: Pod}", DEPLOYMENT, false),
        ("{not: {resource: Pod}}", POD, false),
        ("{not: {kind: Pod}}", DEPLOYMENT, true),
        ("{resource: deploy}", DEPLOYMENT, true),
        ("{resource: deployments.apps}", DEPLOYMENT, true),
        ("{resource: Deployment.v1.apps}", DEPLOYMENT, true),
        ("{resource: deployments.example.com}", DEPLOYMENT, false),
        ("{resource: '*.apps'}", DEPLOYMENT, true),
        ("{resource: deploy/scale}", SCALE, true),
        ("{resource: deployments.apps/scale}", SCALE, true),
        ("{resource: pod, subresource: logs}", LOG, true),
        ("{resource: pods/logs}", LOG, true),
        (
            "{resource: builds/logs}",
            "GET /apis/a.io/v1/builds/b/logs",
            true,
        ),
        ("{resource: Service}", KNATIVE, true),
        ("{resource: svc}", KNATIVE, false),
    ]);
}

#[test]
fn a_custom_resource_is_known_by_its_singular_before_it_is_installed() {
    check(&[
        ("{kind: Widget}", WIDGET, true),
        ("{resource: widget.example.com}", WIDGET, true),
        ("{resource: widgets.example.org}", WIDGET, false),
        ("{kind: Policy}", "GET /apis/a.io/v1/policies", true),
        ("{kind: Prometheus}", "GET /apis/a.io/v1/prometheuses", true),
        ("{kind: Gateway}", "GET /apis/a.io/v1/gateways", true),
    ]);
}

#[test]
fn discovery_supplies_short_names_and_moves_no_rule_name() {
    let served = [ServedResource {
        group: "example.com".into(),
        plural: "widgets".into(),
        kind: "Gizmo".into(),
        aliases: vec!["wd".into()],
    }];
    let request = Request::from_line(WIDGET);
    for matcher in ["{resource: wd}", "{kind: Gizmo}", "{resource: 'po,wd'}"] {
        let mut profile = profile(matcher);
        let name = profile.rules[0].name.clone();
        assert!(profile.needs_discovery());
        assert!(!holds(&profile, &ClientFacts::default(), &request));

        profile.resolve(&served);
        assert!(holds(&profile, &ClientFacts::default(), &request));
        assert_eq!(profile.rules[0].name, name);

        let mut replayed =
            Profile::parse("j", profile.to_value().to_string().as_bytes(), None).unwrap();
        assert_eq!(replayed.rules, profile.rules);
        replayed.resolve(&served);
        assert_eq!(replayed.rules, profile.rules);
    }
    assert!(!profile("{resource: [deploy, Pod, '*', widgets]}").needs_discovery());
}

#[test]
fn what_is_plainly_meant_works() {
    check(&[
        ("{resource: 'pods,deployments'}", DEPLOYMENT, true),
        (
            "{resource: 'pods, deployments', verb: 'list,get'}",
            POD,
            true,
        ),
        ("{resource: 'pods '}", POD, true),
        ("{resource: “pods”, name: ‘box’}", POD, true),
        ("{namespace: 'a,b'}", POD, true),
        ("{name: 1.10}", DEPLOYMENT, true),
        ("{name: 1.1}", DEPLOYMENT, false),
        ("{name: 1e3}", "GET /api/v1/nodes/1e3", true),
        ("{name: 'a,b'}", "GET /api/v1/nodes/a,b", true),
        ("{name: 'sh.helm.release.v1.*'}", POD, false),
        ("{object: 'b*'}", POD, true),
    ]);
}

#[test]
fn a_program_is_known_by_its_name_alone() {
    for (matcher, user_agent, expected) in [
        (
            "{user-agent: kubectl}",
            "kubectl/v1.34.3 (linux/amd64)",
            true,
        ),
        ("{user-agent: kubectl}", "kubectl-krew/v1", false),
        ("{user-agent: helm}", "Helm/4.0.0", true),
        ("{user-agent: mine}", "mine", true),
        ("{process: manager}", "", true),
        ("{process: kubectl}", "", false),
    ] {
        let mut head = Request::from_line(POD).head;
        head.push("user-agent", user_agent);
        let client = ClientFacts {
            process: Some("manager".into()),
            ..ClientFacts::default()
        };
        let found = holds(&profile(matcher), &client, &Request::new(head, true));
        assert_eq!(found, expected, "{matcher} on {user_agent}");
    }
}

#[test]
fn what_can_never_match_gets_a_warning_that_says_what_to_write() {
    for (matcher, expected) in [
        ("", "f:1:1: `match` has nothing under it"),
        (
            "{resource: apps/deployments}",
            "f:1:19: `apps/deployments` names no resource; write `deployments.apps`",
        ),
        (
            "{resource: apps/v1/deployments}",
            "write `deployments.apps`",
        ),
        (
            "{resource: example.com/widgets}",
            "write `widgets.example.com`",
        ),
        ("{resource: v1/pods}", "write `pods`"),
        ("{resource: pod/box}", "write `resource: pod, name: box`"),
        ("{resource: exec}", "write `subresource: exec`"),
        ("{resource: logs}", "write `subresource: log`"),
        ("{resource: all}", "write \"*\""),
        ("{resource: pdos}", "write `pods`"),
        ("{not: {kind: Deploymnt}}", "write `deployments`"),
        ("{resource: pods services}", "write [pods, services]"),
        ("{resource: pods.apps}", "in the group `core`"),
        (
            "{resource: deployments, group: core}",
            "in the group `apps`",
        ),
        (
            "{resource: nodes, namespace: default}",
            "remove `namespace`",
        ),
        (
            "{subresource: pods/exec}",
            "write `resource: pods, subresource: exec`",
        ),
        ("{subresource: staus}", "write `status`"),
        ("{group: v1}", "write `core`"),
        ("{group: app}", "did you mean `apps`?"),
        ("{group: networking}", "write `networking.k8s.io`"),
        ("{method: LIST}", "write `verb: list`"),
        ("\n  namespace: ${NS}", "never filled in"),
        ("{namespace: $NS}", "never filled in"),
        ("{namespace: <no value>}", "never filled in"),
        (
            "{namespace: kube_system}",
            "no namespace has the character `_`",
        ),
        (
            "{namespace: default.}",
            "no namespace has the character `.`",
        ),
        (
            "{resource: 'pods;nodes'}",
            "no resource has the character `;`",
        ),
        ("{name: box\u{200b}}", "the character `\\u{200b}`"),
        ("{name: ^box$}", "write `box`"),
        ("{name: 'web-.*'}", "write `web-*`"),
        ("{name: 'a|b'}", "write a list"),
        (
            "{name: default/box}",
            "write `namespace: default, name: box`",
        ),
        ("{changes: spec.template.spec}", "write `spec.template`"),
    ] {
        let warnings = profile(matcher).warnings;
        assert_eq!(warnings.len(), 1, "{matcher}: {warnings:?}");
        assert!(warnings[0].contains(expected), "{matcher}: {warnings:?}");
    }
}

#[test]
fn what_could_be_right_gets_no_warning() {
    for matcher in [
        "{resource: [routes, rules, pools, jobsets, certificates]}",
        "{resource: deploymnts, group: example.com}",
        "{resource: pods, group: metrics.k8s.io}",
        "{resource: events, group: events.k8s.io}",
        "{resource: pods, group: ''}",
        "{resource: namespaces, namespace: a}",
        "{resource: [nodes, pods], namespace: a}",
        "{resource: widgets.example.com/status}",
        "{resource: virtualmachines/console}",
        "{name: 'system:node:a', namespace: ''}",
        "{user-agent: 'kubectl/* (linux/*'}",
        "{step: 'delete secrets/db'}",
        "{changes: [status, .spec.replicas, data.tls.crt]}",
    ] {
        assert_eq!(profile(matcher).warnings, [""; 0], "{matcher}");
    }
}

#[test]
fn a_changed_path_is_matched_by_itself_or_its_parent() {
    for (given, expected) in [
        ("status.phase", true),
        ("status", true),
        ("/status/phase", true),
        ("*.phase", true),
        ("stat", false),
        ("status.conditions", false),
    ] {
        let pattern = pattern::Pattern::parse(Field::Changes, given).unwrap();
        assert_eq!(pattern.matches("status.phase"), expected, "{given}");
    }
}
