//! A report as one self-contained page. Users' text reaches it only as JSON, and the script
//! shows it only as text.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::exploration::Exploration;
use super::{Report, text};
use crate::base::text::printable;
use crate::journal::Journal;

pub fn of_run(report: &Report, journal: &Journal) -> String {
    let mut strings = Strings::default();
    // Rows rather than objects, and each string once, keep 100,000 requests to a few megabytes.
    let mut requests = Vec::with_capacity(journal.requests.len());
    for r in &journal.requests {
        let [verb, path, agent] = [&r.verb, &r.path, &r.user_agent].map(|text| strings.index(text));
        requests.push((
            r.request,
            r.conn,
            r.started,
            r.t,
            verb,
            path,
            agent,
            r.status,
            r.ended_by,
            u8::from(r.is_real_error()),
        ));
    }
    let connections: Vec<_> = journal
        .connections
        .iter()
        .map(|c| {
            (
                c.conn,
                c.started,
                c.t,
                strings.index(&c.alpn),
                c.ended_by,
                c.bytes_out,
            )
        })
        .collect();
    let verdicts = report.verdicts.iter().map(|v| {
        let [rule, fault, subject, sentence] = [
            &*v.rule,
            &format!("{} at {}", v.fault, v.at.name()),
            &v.subject,
            &v.sentence(),
        ]
        .map(|text| strings.index(text));
        (
            v.t,
            v.conn,
            v.request,
            v.first_retry,
            rule,
            fault,
            subject,
            sentence,
            v.outcome,
            v.findings.len(),
        )
    });
    let verdicts: Vec<_> = verdicts.collect();
    let lines = |lines: &mut dyn Iterator<Item = String>| {
        lines
            .map(|line| printable(&line).into())
            .collect::<Vec<String>>()
    };
    let head = json!({
        "headline": text::headline(report),
        "ending": text::ending(report),
        "duration": report.duration,
        "rules": lines(&mut report.rules.iter().map(|rule| text::rule_line(report, rule))),
        "unmet": lines(&mut report.unmet().cloned()),
        "notes": lines(&mut report.notes.iter().take(100).cloned()),
        "switches": journal.epochs[1..].iter().map(|epoch| epoch.start.t).collect::<Value>(),
    });
    page(
        "run",
        include_str!("page/run.js"),
        include_str!("page/run.html"),
        &(head, strings.all, connections, requests, verdicts),
    )
}

pub fn of_exploration(exploration: &Exploration, _page: &std::path::Path) -> String {
    let rows = exploration.trials.iter().map(|t| {
        [
            t.result.word(),
            &t.fault,
            &t.target,
            &t.detail,
            t.profile.as_deref().unwrap_or(""),
        ]
        .map(|text| printable(text).into_owned())
    });
    let data = (
        exploration.headline(),
        printable(&exploration.command),
        rows.collect::<Vec<_>>(),
    );
    page(
        "explore",
        include_str!("page/explore.js"),
        include_str!("page/explore.html"),
        &data,
    )
}

fn page(title: &str, script: &str, body: &str, data: &impl serde::Serialize) -> String {
    // With no `<` left, nothing in the data can close its element.
    let data = serde_json::to_string(data)
        .unwrap_or_default()
        .replace('<', "\\u003c");
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <title>kubefault {title} report</title>\n<style>\n{}</style>\n{body}\
         <script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{}{script}</script>\n</html>\n",
        include_str!("page/style.css"),
        include_str!("page/common.js"),
    )
}

#[derive(Default)]
struct Strings {
    all: Vec<String>,
    places: HashMap<String, usize>,
}

impl Strings {
    fn index(&mut self, text: &str) -> usize {
        self.places.get(text).copied().unwrap_or_else(|| {
            self.places.insert(text.into(), self.all.len());
            self.all.push(printable(text).into());
            self.all.len() - 1
        })
    }
}
