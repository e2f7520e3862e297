//! The HTML around a page's data.

use serde::Serialize;

use crate::base::text::printable;

const STYLE: &str = include_str!("page/style.css");
const TIMELINE_TEMPLATE: &str = include_str!("page/timeline.html");
/// What both pages use. Each script uses only those before it.
const SHARED_SCRIPTS: &str = concat!(
    include_str!("page/common.js"),
    include_str!("page/lanes.js"),
    include_str!("page/painter.js"),
    include_str!("page/timeline.js"),
);
/// A page fetches nothing, even if some text were to escape.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub struct Template {
    pub title: &'static str,
    pub body: &'static str,
    pub script: &'static str,
}

impl Template {
    pub fn render(&self, data: &impl Serialize) -> String {
        let Self {
            title,
            body,
            script,
        } = self;
        // Our own structs cannot fail to serialise.
        let json = serde_json::to_string(data).unwrap_or_default();
        // With no `<` left, nothing in the data can close its element.
        let json = json.replace('<', "\\u003c");
        format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>{title}</title>
<style>
{STYLE}</style>
{body}{TIMELINE_TEMPLATE}<script type="application/json" id="data">{json}</script>
<script>
{SHARED_SCRIPTS}{script}</script>
</html>
"#
        )
    }
}

/// Text with its control characters spelled out.
pub fn shown(text: impl AsRef<str>) -> String {
    printable(text.as_ref()).into_owned()
}

pub fn all_shown(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    texts.into_iter().map(shown).collect()
}
