//! Many rows in little JSON. `unpack` in page/common.js turns a table back into objects.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Number, Value};

use super::shell::shown;

/// Each field's name is written once, and so is each distinct string. That keeps 100,000 requests
/// to a few megabytes.
#[derive(Default, Serialize)]
pub struct Table {
    length: usize,
    columns: Vec<Column>,
}

#[derive(Default, Serialize)]
struct Column {
    name: String,
    /// A number for each row: the value itself, or its place in `choices` if there are any.
    cells: Vec<Option<Number>>,
    /// The distinct values of a column that does not hold numbers.
    choices: Vec<Value>,
    #[serde(skip)]
    places: HashMap<Value, usize>,
}

impl<Row: Serialize> FromIterator<Row> for Table {
    /// `Row` is a struct that never skips a field.
    fn from_iter<Rows: IntoIterator<Item = Row>>(rows: Rows) -> Self {
        let mut table = Self::default();
        for row in rows {
            if let Ok(Value::Object(fields)) = serde_json::to_value(row) {
                table.push(fields);
            }
        }
        table
    }
}

impl Table {
    fn push(&mut self, fields: serde_json::Map<String, Value>) {
        for (index, (name, value)) in fields.into_iter().enumerate() {
            if self.length == 0 {
                self.columns.push(Column {
                    name,
                    ..Column::default()
                });
            }
            self.columns[index].push(value);
        }
        self.length += 1;
    }
}

impl Column {
    fn push(&mut self, value: Value) {
        let cell = match value {
            Value::Null => None,
            Value::Number(number) => Some(number),
            choice => Some(self.place_of(choice).into()),
        };
        self.cells.push(cell);
    }

    fn place_of(&mut self, choice: Value) -> usize {
        if let Some(place) = self.places.get(&choice) {
            return *place;
        }
        let place = self.choices.len();
        self.choices.push(match &choice {
            Value::String(text) => shown(text).into(),
            other => other.clone(),
        });
        self.places.insert(choice, place);
        place
    }
}
