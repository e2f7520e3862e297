//! Help for writing the parts of a profile back as JSON.

use serde_json::Value;

/// A list, or its only item.
pub fn one_or_list(items: impl IntoIterator<Item = Value>) -> Value {
    let mut items: Vec<Value> = items.into_iter().collect();
    if items.len() == 1 {
        items.remove(0)
    } else {
        items.into()
    }
}

/// The name under which `options` lists `value`.
pub fn name_in<T: PartialEq>(options: &[(&'static str, T)], value: &T) -> Option<&'static str> {
    let (name, _) = options.iter().find(|(_, option)| option == value)?;
    Some(name)
}
