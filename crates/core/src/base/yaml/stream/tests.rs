use serde_json::json;

use super::*;

fn read(text: &str) -> Result<Vec<StreamDocument>, String> {
    read_stream("f", text.as_bytes(), &mut Allowance::default()).map_err(|error| error.to_string())
}

fn value(text: &str) -> Value {
    read(text).unwrap().remove(0).value
}

#[track_caller]
fn assert_refused(text: &str, expected: &str) {
    let Err(error) = read(text) else {
        panic!("it was read");
    };
    assert!(error.contains(expected), "{error}");
}

#[test]
fn scalars_mean_what_they_do_to_kubectl() {
    assert_eq!(
        value("[y, Off, oN, 'no', 0644, 0o17, -0x1F, 0b11, 1_000, 08, 2.0, 1e3, .5, ~]"),
        json!([
            true, false, "oN", "no", 420, 15, -31, 3, 1000, 8, 2, 1000, 0.5, null
        ])
    );
    assert_eq!(
        value(
            "[12:30, 2001-01-01, 1.2.3, 1e999, -inf, 0x, 500m, !!str 1, !x 1, !!int '1', !!binary aGk=]"
        ),
        json!([
            "12:30",
            "2001-01-01",
            "1.2.3",
            "1e999",
            "-inf",
            "0x",
            "500m",
            "1",
            "1",
            1,
            "hi"
        ])
    );
    assert_eq!(value(r#"{"a": [2.0, 2.5]}"#), json!({"a": [2, 2.5]}));
}

#[test]
fn keys_are_resolved_and_then_written_as_text() {
    assert_eq!(
        value("{on: a, n: b, 'y': c, 010: d, 1.10: e, 1e-7: f, 1e6: g}"),
        json!({"true": "a", "false": "b", "y": "c", "8": "d", "1.1": "e", "1e-07": "f", "1e+06": "g"})
    );
}

#[test]
fn the_last_key_or_merge_counts_and_the_first_of_a_merged_list() {
    let found = value("a: &a {p: 1, q: 1}\nb: {p: 0, <<: [*a, {q: 2, r: 2}], r: 3, r: 4}");
    assert_eq!(found["b"], json!({"p": 1, "q": 1, "r": 4}));
}

#[test]
fn many_items_may_share_one_anchor() {
    let found = value(&format!("- &a {{b: c}}\n{}", "- *a\n".repeat(5000)));
    assert_eq!(found[5000], json!({"b": "c"}));
}

#[test]
fn each_document_knows_its_line() {
    let text =
        "# nothing\n---\na: 1\n--- # next\n\n{\"b\":\n2}{\"c\": 3}\n---\n---\nd: 4\n...\n---";
    for text in [
        text.to_owned(),
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    ] {
        let lines: Vec<usize> = read(&text).unwrap().iter().map(|each| each.line).collect();
        assert_eq!(lines, [3, 6, 7, 10]);
    }
    let after_many = read(&format!("{}a: 1", "---\n".repeat(200_000))).unwrap();
    assert_eq!(after_many[0].line, 200_001);
}

#[test]
fn no_document_is_dropped_without_a_word() {
    assert_eq!(value("a: 1\rb: 2\r"), json!({"a": 1, "b": 2}));
    assert_refused("a: 1\r---\rb: 2\r", "the lines end in CR alone");
    assert_refused("---\ra: 1\r", "the lines end in CR alone");
    assert_refused("a: 1\n--- {b: 2}\n", "f:2:4: only a comment may follow");
    assert_refused("a: 1\n...\nb: 2\n", "f:3:1: a second document");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    assert_refused("a: 1\n---\na: b: c\n", "f:3:");
    assert_refused("a: {{ .Values.b }}", "template");
    assert_refused("a:\n\tb: 1", "tabs");
    assert_refused("a: .inf", "f:1:4: JSON has no such number");
    assert_refused("a: !!int b", "not the !!int");
    assert_refused("a: &a [*a]", "inside the value");
    assert_refused("<<: 1", "takes a map");
}

#[test]
fn nesting_has_one_limit_in_every_form() {
    let nested = |open: &str, levels| format!("{}1{}", open.repeat(levels), "}".repeat(levels));
    let too_deep = "nest over the limit of 100 levels";
    for open in ["{a: ", "{\"a\": "] {
        assert!(read(&nested(open, 100)).is_ok());
        assert_refused(&nested(open, 101), too_deep);
    }
    assert_refused(&"[".repeat(100_000), too_deep);
    assert_refused(&"- ".repeat(100_000), too_deep);
    let through_alias = format!("a: &a {}\nb: [[*a]]", nested("{a: ", 99));
    assert_refused(&through_alias, too_deep);
}

#[test]
fn one_limit_holds_for_all_that_is_read() {
    let text = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(40));
    let mut allowance = Allowance::default();
    assert!(read_stream("f", text.as_bytes(), &mut allowance).is_ok());
    let second = read_stream("g", text.as_bytes(), &mut allowance);
    assert!(second.is_err_and(|error| error.to_string().contains("limit of 64 MiB")));

    let json = format!("{{\"a\": [{}0]}}", "0,".repeat(1_000_000));
    assert_refused(&json, "limit of 1000000 values");
}
