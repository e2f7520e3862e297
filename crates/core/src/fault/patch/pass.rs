//! Takes a patch through the objects of a document, a slice at a time. Patching a large list takes
//! a second or more, and the thread has other connections to serve meanwhile.

use std::sync::Arc;

use serde_json::Value;

use super::document::BodyOutline;
use crate::profile::Patch;

/// A few milliseconds of work.
const SLICE_BYTES: usize = 64 << 10;

pub struct Pass {
    pub patch: Arc<Patch>,
    /// The index of the next object.
    next: usize,
    /// The patched text so far. It is `None` where the only question is whether the patch fits.
    output: Option<Vec<u8>>,
    /// How much of the text `output` accounts for.
    copied: usize,
    has_fitted: bool,
}

/// How a pass ended.
#[derive(Debug, PartialEq)]
pub enum PassEnd {
    FitsNothing,
    /// The end of a trial.
    Fits,
    /// The whole new text.
    Patched(Vec<u8>),
}

impl Pass {
    /// A pass that changes nothing, and stops at the first object that the patch fits.
    pub fn trial(patch: Arc<Patch>) -> Self {
        Self {
            patch,
            next: 0,
            output: None,
            copied: 0,
            has_fitted: false,
        }
    }

    pub fn edit(patch: Arc<Patch>) -> Self {
        Self {
            output: Some(Vec::new()),
            ..Self::trial(patch)
        }
    }

    /// Does one slice of the work. Returns `None` if there is more.
    pub fn advance(&mut self, document: &BodyOutline, body: &[u8]) -> Option<PassEnd> {
        let text = document.text(body);
        let mut work = 0;
        while let Some(place) = document.objects.get(self.next) {
            if work >= SLICE_BYTES {
                return None;
            }
            work += place.len();
            self.next += 1;
            let Some(object) = self.patched(&text[place.clone()]) else {
                continue;
            };
            let Some(output) = &mut self.output else {
                return Some(PassEnd::Fits);
            };
            output.extend_from_slice(&text[self.copied..place.start]);
            output.extend_from_slice(object.to_string().as_bytes());
            self.copied = place.end;
            self.has_fitted = true;
        }
        match self.output.take() {
            Some(mut output) if self.has_fitted => {
                output.extend_from_slice(&text[self.copied..]);
                Some(PassEnd::Patched(output))
            }
            _ => Some(PassEnd::FitsNothing),
        }
    }

    fn patched(&self, json: &[u8]) -> Option<Value> {
        let mut object = serde_json::from_slice(json).ok()?;
        self.patch.apply(&mut object).then_some(object)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fault::Budget;
    use crate::fault::patch::Unpatchable;
    use crate::profile::{Fault, Profile};
    use crate::wire::head::Head;

    /// Sets `a` to 1 in `body`. Returns how that ended and how many slices it took.
    fn run(body: &str, begin: fn(Arc<Patch>) -> Pass) -> (PassEnd, usize) {
        let text = "rules: [{at: response, fault: {patch: {op: replace, path: /a, value: 1}}}]";
        let profile = Profile::parse("f", text.as_bytes(), None).unwrap();
        let Fault::Patch(patch) = &profile.rules[0].faults[0] else {
            panic!("not a patch");
        };
        let document =
            BodyOutline::read(&Head::new(), body.as_bytes(), &Budget::of_mib(8)).unwrap();
        let mut pass = begin(patch.clone());
        let mut slices = 1;
        loop {
            match pass.advance(&document, body.as_bytes()) {
                Some(end) => return (end, slices),
                None => slices += 1,
            }
        }
    }

    #[test]
    fn objects_are_patched_where_they_lie_and_the_rest_is_kept() {
        for body in [
            "{\"a\":X}\n",
            r#"{"items": [{"a":X}, {"b": 0}, 7, {"a":X}], "a": 0, "kind": "ThingList"}"#,
            r#"{"kind":"Table","rows":[{"cells":[],"object":{"a":X}},{"cells":[]}]}"#,
            r#"{"kind":"Playlist","items":[{"a":0}],"a":X}"#,
        ] {
            let (end, _) = run(&body.replace('X', "0"), Pass::edit);
            assert_eq!(
                end,
                PassEnd::Patched(body.replace('X', "1").into()),
                "{body}"
            );
        }
    }

    #[test]
    fn a_long_list_takes_many_slices() {
        let item = format!(r#"{{"b":"{}"}},"#, "x".repeat(SLICE_BYTES));
        let list = |last| format!(r#"{{"kind":"List","items":[{}{last}]}}"#, item.repeat(9));
        assert_eq!(run(&list(r#"{"a":0}"#), Pass::trial), (PassEnd::Fits, 10));
        assert_eq!(run(&list("{}"), Pass::edit), (PassEnd::FitsNothing, 10));
    }

    #[test]
    fn what_cannot_be_patched_says_why() {
        let read =
            |body: &str| BodyOutline::read(&Head::new(), body.as_bytes(), &Budget::of_mib(0)).err();
        assert_eq!(read(r#"{"items":[{"#), Some(Unpatchable::Unreadable));
        assert_eq!(read("{}"), Some(Unpatchable::OverBudget));
    }
}
