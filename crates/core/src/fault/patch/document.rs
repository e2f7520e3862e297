//! Finds the objects in a JSON response without parsing it, so that they can be patched one by one.

use std::borrow::Cow;
use std::ops::Range;

use crate::fault::{Budget, BudgetShare, MAX_EDITED, gzip};
use crate::k8s::object::Scanner;
use crate::wire::head::Head;

/// The outline of one body: the object itself, each item of a list or each row of a Table.
pub struct BodyOutline {
    /// The text, if the body was gzipped. Otherwise the text is the body itself.
    inflated: Option<Vec<u8>>,
    pub(super) objects: Vec<Range<usize>>,
    /// It covers all of this, and the patched text too.
    _lease: BudgetShare,
}

/// Why a body cannot be patched.
#[derive(Debug, PartialEq)]
pub enum Unpatchable {
    /// It is not JSON, or not gzip, or it unzips to too much.
    Unreadable,
    OverBudget,
}

impl BodyOutline {
    pub fn read(head: &Head, body: &[u8], budget: &Budget) -> Result<Self, Unpatchable> {
        let gzipped = head.lists("content-encoding", "gzip");
        let text = gzip::plain(body, gzipped, MAX_EDITED).ok_or(Unpatchable::Unreadable)?;
        let objects = find_objects(&text).ok_or(Unpatchable::Unreadable)?;
        let copies = if gzipped { 2 } else { 1 };
        let mut lease = BudgetShare::default();
        if !lease.resize(
            budget,
            copies * text.len() + size_of_val(objects.as_slice()),
        ) {
            return Err(Unpatchable::OverBudget);
        }
        let inflated = match text {
            Cow::Owned(text) => Some(text),
            Cow::Borrowed(_) => None,
        };
        Ok(Self {
            inflated,
            objects,
            _lease: lease,
        })
    }

    /// `body` is the one that it was read from.
    pub fn text<'a>(&'a self, body: &'a [u8]) -> &'a [u8] {
        self.inflated.as_deref().unwrap_or(body)
    }
}

fn find_objects(text: &[u8]) -> Option<Vec<Range<usize>>> {
    let whole = 0..text.trim_ascii_end().len();
    let mut scanner = Scanner::new(text);
    if scanner.enter_object().is_none() {
        scanner.enter_array()?;
        return Some(vec![whole]);
    }
    // The kind of a custom resource's list comes after its items.
    let mut kind = Cow::default();
    let mut items = None;
    let mut rows = Vec::new();
    while !scanner.leave_object() {
        match scanner.next_key()? {
            b"kind" => kind = scanner.string().unwrap_or_default(),
            b"items" if scanner.enter_array().is_some() => {
                items = Some(rest_of_array(&mut scanner)?)
            }
            b"rows" if scanner.enter_array().is_some() => rows = rest_of_array(&mut scanner)?,
            _ => _ = scanner.skip_value()?,
        }
    }
    if scanner.position() != whole.end {
        return None;
    }
    match items {
        Some(items) if kind.ends_with("List") => Some(items),
        _ if kind == "Table" => Some(
            rows.iter()
                .filter_map(|row| object_in_row(text, row))
                .collect(),
        ),
        _ => Some(vec![whole]),
    }
}

fn rest_of_array(scanner: &mut Scanner) -> Option<Vec<Range<usize>>> {
    let mut items = Vec::new();
    while !scanner.leave_array() {
        items.push(scanner.next_item()?);
    }
    Some(items)
}

fn object_in_row(text: &[u8], row: &Range<usize>) -> Option<Range<usize>> {
    let mut scanner = Scanner::resume(text, row.start);
    scanner.enter_object()?;
    scanner.find_key(b"object")?;
    scanner.skip_value()
}
