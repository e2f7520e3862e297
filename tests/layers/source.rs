//! Reads the workspace's modules, and what each of them imports.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

/// Such as `["proxy", "conn", "driver"]`. The first name is the part's, whichever crate it is in.
pub type ModulePath = Vec<String>;

/// Each crate's name, its folder, and the part that it is, unless it holds several.
const CRATES: &[(&str, &str, Option<&str>)] = &[
    ("kubefault_cli", "src", None),
    ("kubefault", "crates/kubefault/src", Some("api")),
    ("kubefault_core", "crates/core/src", None),
    ("kubefault_oracle", "crates/oracle/src", Some("oracle")),
    ("kubefault_sandbox", "crates/sandbox/src", None),
    ("kubefault_text", "crates/text/src", Some("text")),
];

pub static SOURCES: LazyLock<Vec<Source>> = LazyLock::new(|| {
    let mut sources = Vec::new();
    for (_, folder, part) in CRATES {
        let root: ModulePath = part.iter().map(|name| name.to_string()).collect();
        gather(&repository().join(folder), &root, &root, &mut sources);
    }
    sources
});

pub struct Source {
    pub module: ModulePath,
    /// What `crate::` means in it.
    root: ModulePath,
    /// Without comments, and without the unit tests at its end.
    code: String,
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

impl Source {
    pub fn new(module: ModulePath, root: ModulePath, text: &str) -> Self {
        let product = text.split("]\nmod tests {").next().unwrap();
        let lines = product
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        let code = lines.collect::<Vec<_>>().join("\n");
        Self { module, root, code }
    }

    pub fn name(&self) -> String {
        self.module.join("::")
    }

    pub fn part(&self) -> &str {
        &self.module[0]
    }

    /// Every path that it writes, such as `std::fs::File`, as it writes it.
    pub fn paths(&self) -> Vec<ModulePath> {
        let mut paths = Vec::new();
        let mut rest = self.code.as_str();
        while let Some(colons) = rest.find("::") {
            let start = rest[..colons].trim_end_matches(is_in_name).len();
            if start == colons {
                rest = &rest[colons + 2..];
            } else {
                rest = &rest[start..];
                paths.extend(read_tree(&mut rest));
            }
        }
        paths
    }

    /// The paths within the workspace that it names.
    pub fn imports(&self) -> Vec<ModulePath> {
        let paths = self.paths().into_iter();
        paths.filter_map(|path| self.absolute(&path)).collect()
    }

    /// What each name that it imports stands for. Its children may take these from it.
    fn aliases(&self) -> BTreeMap<ModulePath, ModulePath> {
        let mut aliases = BTreeMap::new();
        let starts = ["\nuse ", ") use ", "pub use "].map(|start| self.code.match_indices(start));
        for (place, start) in starts.into_iter().flatten() {
            for mut path in read_tree(&mut &self.code[place + start.len()..]) {
                if self.code.contains(&format!("mod {};", path[0])) {
                    path.insert(0, "self".into());
                }
                if let Some(origin) = self.absolute(&path) {
                    let name = origin[origin.len() - 1..].to_vec();
                    aliases.insert([self.module.clone(), name].concat(), origin);
                }
            }
        }
        aliases
    }

    /// `None` for a path that begins outside the workspace.
    fn absolute(&self, path: &[String]) -> Option<ModulePath> {
        let mut absolute = match path[0].as_str() {
            "crate" => self.root.clone(),
            "self" => self.module.clone(),
            "super" => self.module[..self.module.len() - 1].to_vec(),
            name => {
                let (_, _, part) = CRATES.iter().find(|(known, _, _)| *known == name)?;
                part.iter().map(|name| name.to_string()).collect()
            }
        };
        for name in &path[1..] {
            match name.as_str() {
                "super" => _ = absolute.pop(),
                "self" => {}
                _ => absolute.push(name.clone()),
            }
        }
        (!absolute.is_empty()).then_some(absolute)
    }
}

/// Each module with each path that it names. A name that a folder only hands on is followed to where
/// it is defined, so that `pub use` hides nothing.
pub fn imports_at_origin(sources: &[Source]) -> Vec<(ModulePath, ModulePath)> {
    let aliases: BTreeMap<_, _> = sources.iter().flat_map(Source::aliases).collect();
    let mut imports = Vec::new();
    for source in sources {
        for path in source.imports() {
            let origin = (1..=path.len()).find_map(|length| aliases.get(&path[..length]));
            imports.push((source.module.clone(), origin.unwrap_or(&path).clone()));
        }
    }
    imports
}

/// Takes a path such as `a::{b, c::{d as e}}` from the front of `text`, and spells out its branches.
fn read_tree(text: &mut &str) -> Vec<ModulePath> {
    *text = text.trim_start();
    if let Some(rest) = text.strip_prefix('{') {
        *text = rest;
        let mut paths = Vec::new();
        loop {
            paths.extend(read_tree(text));
            let Some(end) = text.find([',', '}']) else {
                return paths;
            };
            let is_last = text[end..].starts_with('}');
            *text = &text[end + 1..];
            if is_last {
                return paths;
            }
        }
    }
    let length = text.find(|c| !is_in_name(c)).unwrap_or(text.len());
    let name = vec![text[..length].to_owned()];
    *text = &text[length..];
    if length == 0 {
        return Vec::new();
    }
    let Some(rest) = text.strip_prefix("::") else {
        return vec![name];
    };
    *text = rest;
    let tails = read_tree(text);
    if tails.is_empty() {
        return vec![name];
    }
    let paths = tails.into_iter().map(|tail| [name.clone(), tail].concat());
    paths.collect()
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn gather(folder: &Path, parent: &[String], root: &[String], sources: &mut Vec<Source>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let mut module = parent.to_vec();
        if !matches!(stem, "mod" | "lib" | "main") {
            module.push(stem.into());
        }
        // The root of a crate of several parts only lists them.
        if module.is_empty() || stem == "tests" {
            continue;
        }
        if path.is_dir() {
            gather(&path, &module, root, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            sources.push(Source::new(module, root.to_vec(), &text));
        }
    }
}
