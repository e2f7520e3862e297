//! Decodes HPACK's Huffman code a symbol at a time (RFC 7541, section 5.2).
//!
//! httlib-huffman supplies the code. Its own decoder, which takes four bits at a time, cost an
//! eighth of the HTTP/2 path.

use std::sync::LazyLock;

use httlib_huffman::encoder::table::ENCODE_TABLE;

/// The codes of letters, digits and common punctuation are no longer than this.
const PREFIX_BITS: u8 = 10;

/// For each value of the next [`PREFIX_BITS`] bits, the symbol whose code lies within them, if any.
static SHORT_CODES: LazyLock<Vec<Option<Symbol>>> = LazyLock::new(|| {
    let mut table = Vec::new();
    for prefix in 0..1u64 << PREFIX_BITS {
        let symbol = search(prefix << (64 - PREFIX_BITS));
        table.push(symbol.filter(|symbol| symbol.code_bits <= PREFIX_BITS));
    }
    table
});

#[derive(Clone, Copy)]
struct Symbol {
    byte: u8,
    code_bits: u8,
}

/// Appends the text to `out`. Returns `None` if `input` is malformed.
pub fn decode(mut input: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let short_codes = &*SHORT_CODES;
    // The top `bits` bits of `window` are still to be decoded.
    let mut window = 0u64;
    let mut bits = 0u8;
    loop {
        while bits <= 56
            && let Some(byte) = input.split_off_first()
        {
            window |= u64::from(*byte) << (56 - bits);
            bits += 8;
        }
        let only_padding_left = bits < 8 && window.leading_ones() == u32::from(bits);
        if only_padding_left {
            return Some(());
        }
        let prefix = (window >> (64 - PREFIX_BITS)) as usize;
        let symbol = match short_codes[prefix] {
            Some(symbol) => symbol,
            None => search(window)?,
        };
        bits = bits.checked_sub(symbol.code_bits)?;
        window <<= symbol.code_bits;
        out.push(symbol.byte);
    }
}

/// Finds the symbol whose code is at the top of `window`. The end-of-string code is not one.
fn search(window: u64) -> Option<Symbol> {
    for (byte, (code_bits, code)) in (0..=u8::MAX).zip(ENCODE_TABLE) {
        if window >> (64 - code_bits) == u64::from(code) {
            return Some(Symbol { byte, code_bits });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(input: &[u8]) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        decode(input, &mut out)?;
        Some(out)
    }

    fn assert_round_trip(text: &[u8]) {
        let mut encoded = Vec::new();
        httlib_huffman::encode(text, &mut encoded).unwrap();
        assert_eq!(decoded(&encoded).unwrap(), text);
    }

    #[test]
    fn every_pair_of_symbols_decodes() {
        for pair in 0..=u16::MAX {
            assert_round_trip(&pair.to_be_bytes());
        }
        assert_round_trip(&Vec::from_iter(0..=u8::MAX));
    }

    #[test]
    fn padding_must_be_ones_and_under_a_byte() {
        assert_eq!(decoded(b""), Some(vec![]));
        assert_eq!(decoded(b"\x1f"), Some(vec![b'a']));
        assert_eq!(decoded(b"\x1e"), None);
        assert_eq!(decoded(b"\x1f\xff"), None);
        assert_eq!(decoded(b"\xff\xff\xff\xff"), None);
    }
}
