//! Tables for a terminal.

use unicode_width::UnicodeWidthStr;

use super::escape::printable;

/// A wider cell pushes the rest of its own row along, and not every other row.
const MAX_COLUMN_WIDTH: usize = 120;
const GAP: usize = 2;

/// Left-aligned columns, with every cell made printable.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let mut widths = [0; N];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = printable(cell).width().clamp(*width, MAX_COLUMN_WIDTH);
        }
    }
    let mut text = String::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            let cell = printable(cell);
            line.push_str(&cell);
            line.push_str(&" ".repeat(width.saturating_sub(cell.width()) + GAP));
        }
        text.push_str(line.trim_end());
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_on_screen() {
        let rows = [["日本", "a"], ["b", "c"], ["\n", ""]].map(|row| row.map(String::from));
        assert_eq!(table(&rows), "日本  a\nb     c\n\\n\n");
    }
}
