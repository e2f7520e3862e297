use super::*;

fn rule(text: &str) -> Result<Rule, String> {
    let recipe = Recipe {
        rules: vec![text.into()],
        ..Recipe::default()
    };
    recipe
        .compose(Mode::Terminate)
        .map(|mut profile| profile.rules.remove(0))
        .map_err(|e| e.to_string())
}

#[test]
fn every_built_in_loads_and_reads_back_from_its_journal_form() {
    for (name, _) in builtin::all() {
        let profile = Profile {
            symptoms: Vec::new(),
            ..Profile::load(name, None).unwrap()
        };
        assert_eq!(
            Profile::parse("j", profile.to_value().to_string().as_bytes(), None).unwrap(),
            profile,
            "{name}"
        );
    }
}

#[test]
fn every_fault_reads_back_in_every_form() {
    let mut forms = vec![
        "{status: {code: 429, reason: R, message: m, retry-after: none, plain: no}}, at: request"
            .to_owned(),
        "{goaway: {code: 99, debug: d, unprocessed: true}}".into(),
        "{status: {code: 409, details: {name: a, uid: u, causes: {reason: R, field: f}}}}".into(),
        "{error-event: {code: 500, details: {}, retry-after: 2}}".into(),
        "{respond: {code: 302, headers: {A: [1.10, b], B: ''}, body: {a: [1]}}}".into(),
        "{headers: {remove: A, set: {B: c}}}".into(),
        "stall, direction: upload, after: {bytes: 1}, match: {not: {size: ..1KiB}}".into(),
        "[{delay: 1.5s..2m}, {blackhole: 1s}, reset]".into(),
    ];
    for kind in fault::SYNTAX {
        let long = kind
            .argument
            .as_ref()
            .map(|argument| format!("{{{}: {}}}", kind.name, argument.example));
        let bare = kind.bare.map(|_| kind.name.to_owned());
        forms.extend(
            long.into_iter()
                .chain(bare)
                .map(|form| format!("{form}, at: {}", kind.stages[0].name())),
        );
    }
    for form in forms {
        let first = rule(&format!("{{fault: {form}}}")).unwrap();
        assert_eq!(rule(&first.to_value().to_string()), Ok(first));
    }
}

#[test]
fn what_could_not_be_sent_safely_is_refused() {
    let large = |kib: usize| "x".repeat((kib << 10) + 1);
    let large_body = format!("{{respond: {{code: 200, body: {}}}}}", large(64));
    let large_header = format!("{{headers: {{set: {{A: {}}}}}}}", large(16));
    for (fault, expected) in [
        (r#"{headers: {set: {A: "b\r\nC: d"}}}"#, "line break"),
        (r#"{headers: {set: {A: "b\n"}}}"#, "line break"),
        (r#"{headers: {set: {"A\nB": c}}}"#, "line break"),
        (r#"{headers: {remove: ["A\n"]}}"#, "line break"),
        (
            r#"{respond: {code: 200, headers: {A: "\r"}}}"#,
            "line break",
        ),
        ("{headers: {set: {':path': /}}}", "not a header's name"),
        ("{headers: {remove: Content-Length}}", "to the connection"),
        ("{headers: {remove: Upgrade}}", "strip-upgrade"),
        ("{headers: {set: {authorization: x}}}", "a credential"),
        ("{headers: {set: {A: b, a: c}}}", "given twice"),
        ("{headers: {}}", "changes no header"),
        (&large_header, "limit of 16 KiB"),
        (&large_body, "limit of 64 KiB"),
        ("{respond: 101}", "from 200 to 599"),
        ("{respond: {code: 204, body: a}}", "a 204 has no body"),
        ("{garbage: ''}", "write `fault: eof`"),
        ("{buffer: 2MiB}", "limit of 1 MiB"),
        ("{rewind: 101}", "from 1 to 100"),
        ("{error-event: {code: 500, plain: true}}", "never plain"),
        ("{error-event: 500}, match: {verb: get}", "needs a watch"),
        (
            "{status: {code: 500, plain: true, details: {}}}",
            "no `details`",
        ),
        ("{bad-cert: rotated}, mode: passthrough", "no CA of its own"),
        ("end, direction: upload", "cannot happen to an upload"),
        (
            "stall, direction: upload, at: request",
            "connection, stream",
        ),
        (
            "stall, direction: upload, match: {code: 200}",
            "before `code`",
        ),
        ("eof, match: {size: 2KiB..1KiB}", "not a size or a range"),
    ] {
        let error = rule(&format!("{{fault: {fault}}}")).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn errors_point_at_the_place_and_say_what_to_write() {
    for (text, expected) in [
        (
            "rules:\n- fault: eof\n  probabilty: 1",
            "f:3:3: unknown key `probabilty`; did you mean `probability`?",
        ),
        (
            "rules:\n- fault: eof\n- fault: rest",
            "f:3:10: unknown fault `rest`; did you mean `reset`?",
        ),
        (
            "rules:\n- fault: {dealy: 1s}",
            "f:2:11: unknown fault `dealy`; did you mean `delay`?",
        ),
        (
            "rules:\n- fault: {delay: 5}",
            "f:2:18: `5` is not a duration",
        ),
        (
            "rules:\n- fault: delay",
            "f:2:10: `delay` needs a value; write {delay: 2s}",
        ),
        (
            "rules:\n- fault: garbage\n  at: stream",
            "f:3:7: `garbage` cannot happen at `stream`",
        ),
        (
            "rules:\n- fault: end",
            "f:2:3: `end` needs an `at`; write one of: stream, event",
        ),
        (
            "rules:\n- fault: [eof, reset]",
            "f:2:16: nothing can follow `eof`",
        ),
        (
            "rules:\n- fault: eof\n  after: {bytes: 1}\n  at: request",
            "f:3:3: `after` needs `at: stream`",
        ),
        (
            "rules:\n- fault: eof\n  match: {verb: [get, lsit]}",
            "f:3:23: unknown verb `lsit`; did you mean `list`?",
        ),
        (
            "rules:\n- fault: eof\n  match: {verb: create, name: a}",
            "f:3:10: a create has no name",
        ),
        (
            "rules:\n- fault: eof\n  match: {verb: }",
            "a value is missing",
        ),
        (
            "rules:\n- fault: eof\n  match: {code: 200}\n  at: request",
            "f:3:11: `code` is not known yet at `request`",
        ),
        (
            "rules:\n- fault: goaway\n  match: {upgrade: spdy}",
            "`goaway` needs HTTP/2",
        ),
        (
            "rules:\n- fault: eof\n  nth: 0",
            "f:3:8: occurrences count from 1",
        ),
        (
            "rules:\n- fault: eof\n  nth: 1..3\n  every: 4",
            "no occurrence satisfies both",
        ),
        (
            "rules:\n- fault: eof\n  match: {resource: *}",
            "put quotes around a value that starts with *",
        ),
        (
            "rules:\n- fault: eof\n- fault: EOF",
            "f:3:3: two rules are called",
        ),
        ("- fault: eof", "under the key `rules`"),
        ("", "the profile is empty"),
    ] {
        let error = Profile::parse("f", text.as_bytes(), None)
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{text}\n{error}");
    }
}

#[test]
fn a_request_rule_is_refused_in_passthrough_unless_left_out() {
    let load = |text: &str| Profile::parse("f", text.as_bytes(), Some(Mode::Passthrough));
    assert!(
        load("rules: [{fault: eof}]")
            .unwrap_err()
            .to_string()
            .contains("passthrough cannot see")
    );
    assert_eq!(
        load("rules: [{match: {mode: terminate}, fault: eof}, {mode: terminate, fault: reset}]")
            .unwrap()
            .rules,
        []
    );
}

#[test]
fn limits_are_refused_by_name() {
    let many = format!("rules:\n{}", "- fault: eof\n".repeat(1001));
    assert!(
        Profile::parse("f", many.as_bytes(), None)
            .unwrap_err()
            .to_string()
            .contains("limit of 1000 rules")
    );
    assert!(
        Profile::parse("f", &vec![b' '; MAX_BYTES + 1], None)
            .unwrap_err()
            .to_string()
            .contains("limit of 1 MiB")
    );
}

/// A seed picks occurrences by the rule's name, so these names are a promise.
#[test]
fn default_names_come_from_content_alone() {
    for text in [
        "{match: {verb: create, resource: pods}, at: response, fault: eof}",
        r#"{"fault": "EOF", "at": "Response", "probability": "5%", "match": {"resource": ["Pods"], "verb": "CREATE"}, "expect": {"fired": 1}}"#,
    ] {
        assert_eq!(rule(text).unwrap().name, "response-eof-9fd785b2");
    }
    let text = "{match: {query: {a: b}, not: {code: 2xx}}, per: object, nth: 2.., during: {for: 90s}, at: stream, after: {bytes: 1KiB}, fault: [{delay: 1s..2s}, goaway]}";
    assert_eq!(rule(text).unwrap().name, "stream-goaway-5f15414c");
}

#[test]
fn a_stage_may_be_left_out_where_only_one_can_be_meant() {
    for (text, stage) in [
        ("{match: {event: DELETED}, fault: expire}", Stage::Event),
        (
            "{match: {event: ADDED}, fault: {patch: {op: remove, path: /a}}}",
            Stage::Event,
        ),
        (
            "{match: {verb: get}, fault: {patch: {op: remove, path: /a}}}",
            Stage::Response,
        ),
        (
            "{match: {code: 201}, fault: {status: 500}}",
            Stage::Response,
        ),
        (
            "{match: {verb: list}, after: {bytes: 1}, fault: eof}",
            Stage::Stream,
        ),
        ("{match: {verb: watch}, fault: expire}", Stage::Request),
    ] {
        assert_eq!(rule(text).unwrap().at, stage, "{text}");
    }
}

#[test]
fn anchors_may_be_kept_under_a_key_that_begins_with_x() {
    let text = "x-common: &common {fault: eof, times: 1}\nrules: [{<<: *common, times: 2}]";
    let profile = Profile::parse("f", text.as_bytes(), None).unwrap();
    assert_eq!(profile.rules[0].schedule.times, Some(2));
}

#[test]
fn a_key_with_no_value_gets_a_warning_and_a_recipe_keeps_it() {
    let recipe = Recipe {
        rules: vec!["fault: eof\nprobability:".into()],
        ..Recipe::default()
    };
    assert_eq!(
        recipe.compose(Mode::Terminate).unwrap().warnings,
        ["--rule:2:1: `probability` has no value, so it is ignored; give it one, or remove it"]
    );
    let profile = Profile::parse("f", b"rules:\n# - fault: eof", None).unwrap();
    assert!(profile.warnings[0].contains("has no rules"));
}

#[test]
fn fields_are_listed_in_their_own_order() {
    for (name, field) in Field::ALL {
        assert_eq!(field.name(), name);
    }
}

#[test]
fn the_schema_knows_every_key() {
    let schema = schema::schema();
    let keys = |pointer| {
        schema
            .pointer(pointer)
            .unwrap()
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(keys("/properties/rules/items/properties"), rule::KEYS);
    assert_eq!(keys("/properties").len(), document::KEYS.len());
}
