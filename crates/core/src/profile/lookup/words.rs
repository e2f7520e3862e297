//! Splits text into words, so that letter case, quoting, colours and line wrapping do not matter.

use std::iter::Peekable;
use std::str::Chars;

const ESCAPE: char = '\u{1b}';

pub struct Word {
    /// In lower case.
    pub text: String,
    /// Go joins an error to its cause with a colon, which tells `: EOF` from a shell's `<<EOF`.
    pub follows_colon: bool,
    pub begins_line: bool,
}

/// The words of a text. A word is a run of letters, digits and underscores. `<` is a word too,
/// since a parser that complains of it has been given a web page.
pub struct Words<'a> {
    rest: Peekable<Chars<'a>>,
}

impl<'a> Words<'a> {
    pub fn of(text: &'a str) -> Self {
        Self {
            rest: text.chars().peekable(),
        }
    }

    /// Skips what follows the escape character in a colour such as `ESC[1;31m`.
    fn skip_colour(&mut self) {
        if self.rest.next_if_eq(&'[').is_none() {
            return;
        }
        while self
            .rest
            .next_if(|c| matches!(c, '0'..='9' | ';'))
            .is_some()
        {}
        self.rest.next_if(char::is_ascii_alphabetic);
    }

    /// Skips the letter of a `\n` or `\t`, as a JSON log or Python's `repr` writes them.
    fn skip_escaped_space(&mut self) {
        self.rest.next_if(|c| matches!(c, 'n' | 'r' | 't'));
    }
}

impl Iterator for Words<'_> {
    type Item = Word;

    fn next(&mut self) -> Option<Word> {
        let mut word = Word {
            text: String::new(),
            follows_colon: false,
            begins_line: false,
        };
        loop {
            match self.rest.next()? {
                ':' => word.follows_colon = true,
                '\n' | '\r' => word.begins_line = true,
                ESCAPE => self.skip_colour(),
                '\\' => self.skip_escaped_space(),
                '<' => {
                    word.text.push('<');
                    return Some(word);
                }
                first if is_in_word(&first) => {
                    word.text.push(first.to_ascii_lowercase());
                    break;
                }
                _ => {}
            }
        }
        while let Some(letter) = self.rest.next_if(is_in_word) {
            word.text.push(letter.to_ascii_lowercase());
        }
        Some(word)
    }
}

fn is_in_word(c: &char) -> bool {
    c.is_ascii_alphanumeric() || *c == '_'
}
