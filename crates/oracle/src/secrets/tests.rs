use base64::engine::general_purpose::URL_SAFE;

use super::*;

fn knowing(values: &[&str]) -> Secrets {
    let mut secrets = Secrets::with_key([1; 16]);
    for value in values {
        secrets.add_value(value.as_bytes());
    }
    secrets
}

#[test]
fn a_label_depends_on_the_key() {
    let label = |key| Secrets::with_key([key; 16]).label(b"hunter2");
    assert_eq!(label(1), label(1));
    assert_ne!(label(1), label(2));
    assert!(is_label(&label(1)));
}

#[test]
fn a_value_is_hidden_in_each_of_its_forms() {
    let value = "s3cr<t \"é\"\\?>>>";
    let secrets = knowing(&[value]);
    for form in [
        value,
        &STANDARD.encode(value),
        r#"s3cr<t \"é\"\\?>>>"#,
        r#"s3cr\u003ct \"é\"\\?\u003e\u003e\u003e"#,
        r#"s3cr<t \"\u00e9\"\\?>>>"#,
        r#"s3cr<t \\\"é\\\"\\\\?>>>"#,
        "s3cr%3Ct%20%22%C3%A9%22%5C%3F%3E%3E%3E",
    ] {
        let hidden = secrets.hide(&format!("got {form}."));
        assert_eq!(hidden, "got <hidden>.");
        assert_eq!(secrets.hide(&hidden), hidden);
    }
}

#[test]
fn a_value_is_hidden_inside_a_larger_base64_text() {
    let value = "hunter2???>>>hunter2";
    let secrets = knowing(&[value]);
    for before in ["", "a", "ab", "abc"] {
        for inner in [value, &STANDARD.encode(value)] {
            let hidden = secrets.hide(&STANDARD.encode(format!("{before}{inner};")));
            assert!(hidden.replace(HIDDEN, "").len() <= 8, "{hidden}");
        }
        let hidden = secrets.hide(&URL_SAFE.encode(format!("{before}{value};")));
        assert!(hidden.replace(HIDDEN, "").len() <= 8, "{hidden}");
    }
}

#[test]
fn base64_that_is_broken_into_lines_is_hidden() {
    let value = "0123456789abcdef".repeat(4);
    let encoded = STANDARD.encode(&value);
    let (first, last) = encoded.split_at(76);
    assert_eq!(
        knowing(&[&value]).hide(&format!("{first}\n{last}\n")),
        "<hidden>\n"
    );
    assert_eq!(knowing(&[&value]).hide(last), last);
}

#[test]
fn each_line_of_a_value_is_hidden_and_so_is_a_password_inside_it() {
    let secrets = knowing(&["-----BEGIN X-----\nfirst line\r\nurl: pg://me:hunter2@db\n"]);
    assert_eq!(
        secrets.hide("-----BEGIN X-----\n  first line\nhunter2"),
        "-----BEGIN X-----\n  <hidden>\n<hidden>"
    );
}

#[test]
fn values_that_overlap_leave_nothing_between_them() {
    let secrets = knowing(&["abcdefgh", "efghijkl", "abcdefgh-and-more"]);
    assert_eq!(
        secrets.hide("abcdefghijkl abcdefgh-and"),
        "<hidden> <hidden>-and"
    );
    let long = "é".repeat(100) + "x" + &"é".repeat(100);
    assert_eq!(knowing(&[&long]).hide(&format!("<{long}>")), "<<hidden>>");
}

#[test]
fn a_short_value_is_hidden_only_if_it_is_no_word_or_number() {
    let secrets = knowing(&["true", "5432", "admin", "pw12", "1", ""]);
    assert_eq!(
        secrets.hide("true 5432 admin 1 pw12 pw123 YWRtaW4="),
        "true 5432 admin 1 <hidden> pw123 <hidden>"
    );
}

#[test]
fn a_password_is_not_found_inside_what_hides_another() {
    let secrets = knowing(&["secret", "hidden", "hunter2"]);
    assert_eq!(
        secrets.hide(&secrets.hide("hunter2 hidden")),
        "<hidden> <hidden>"
    );
    let mut text = "a hunter2 secret".to_owned();
    assert!(secrets.label_in(&mut text));
    assert!(!secrets.label_in(&mut text));
    assert_eq!(replace_labels(&text, "?"), "a ? ?");
}

#[test]
fn a_value_that_is_public_anyway_can_be_left() {
    let secrets = knowing(&["default", "hunter2"]);
    let hidden = secrets.hide_except("-n default hunter2", |value| value == "default");
    assert_eq!(hidden, "-n default <hidden>");
}

#[test]
fn secrets_go_through_a_file_and_into_others() {
    let mut binary = knowing(&["hunter2"]);
    binary.add_value(&[0xff, 0, 1, 2, 3, 4, 5]);
    let copy: Secrets = serde_json::from_str(&serde_json::to_string(&binary).unwrap()).unwrap();
    assert_eq!(copy.label(b"x"), binary.label(b"x"));
    assert_eq!(format!("{copy:?}"), "Secrets(2 values)");
    let mut all = Secrets::default();
    assert!(all.absorb(&copy));
    assert!(!all.absorb(&binary));
    assert_eq!(all.hide("hunter2 /wABAgMEBQ=="), "<hidden> <hidden>");
}

/// A search for each value in turn, or a comparison of whole values, would take minutes here.
#[test]
fn a_large_text_and_many_like_values_are_hidden() {
    let mut secrets = knowing(&[&("a".repeat(100_000) + "b")]);
    let values: Vec<String> = (0..2000).map(|at| format!("value-{at}-x")).collect();
    for value in &values {
        secrets.add_value(value.as_bytes());
    }
    let log =
        format!("{} and a line of text\n", values.join(" ")).repeat(20) + &"a".repeat(200_000);
    let hidden = secrets.hide(&log);
    assert!(!hidden.contains("value") && !hidden.contains("aa"));
    assert_eq!(hidden.matches("and a line of text").count(), 20);
}
