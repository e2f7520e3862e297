//! Decodes HPACK's Huffman code a symbol at a time. httlib-huffman supplies the code; its own
//! decoder, which takes four bits at a time, cost an eighth of the HTTP/2 path.

use std::sync::LazyLock;

use httlib_huffman::encoder::table::ENCODE_TABLE;

/// Enough for letters, digits and common punctuation.
const PREFIX_BITS: u32 = 10;

/// The symbol that each prefix begins with, and its length, where it is no longer than the prefix.
static SHORT: LazyLock<Vec<Option<(u8, u8)>>> = LazyLock::new(|| {
    let symbols = (0..1 << PREFIX_BITS).map(|prefix: u64| search(prefix << (64 - PREFIX_BITS)));
    symbols
        .map(|found| found.filter(|(_, length)| u32::from(*length) <= PREFIX_BITS))
        .collect()
});

/// `None` if it is malformed.
pub fn decode(mut input: &[u8], out: &mut Vec<u8>) -> Option<()> {
    // The top `count` bits of `window` are still to be decoded.
    let (short, mut window, mut count) = (&*SHORT, 0u64, 0u8);
    loop {
        while count <= 56
            && let Some(byte) = input.split_off_first()
        {
            window |= u64::from(*byte) << (56 - count);
            count += 8;
        }
        if count < 8 && window.leading_ones() == u32::from(count) {
            return Some(());
        }
        let (symbol, length) =
            short[(window >> (64 - PREFIX_BITS)) as usize].or_else(|| search(window))?;
        count = count.checked_sub(length)?;
        window <<= length;
        out.push(symbol);
    }
}

fn search(window: u64) -> Option<(u8, u8)> {
    let mut codes = (0..=u8::MAX).zip(ENCODE_TABLE);
    codes.find_map(|(symbol, (length, code))| {
        (window >> (64 - length) == u64::from(code)).then_some((symbol, length))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(input: &[u8]) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        decode(input, &mut out).map(|()| out)
    }

    #[test]
    fn every_pair_of_symbols_decodes() {
        for text in (0..=u16::MAX).map(u16::to_be_bytes) {
            let mut encoded = Vec::new();
            httlib_huffman::encode(&text, &mut encoded).unwrap();
            assert_eq!(decoded(&encoded).unwrap(), text);
        }
        let (text, mut encoded) = (Vec::from_iter(0..=u8::MAX), Vec::new());
        httlib_huffman::encode(&text, &mut encoded).unwrap();
        assert_eq!(decoded(&encoded), Some(text));
    }

    #[test]
    fn padding_must_be_ones_and_under_a_byte() {
        assert_eq!(
            [&b""[..], b"\x1f"].map(decoded),
            [Some(vec![]), Some(vec![b'a'])]
        );
        assert_eq!(
            [&b"\x1e"[..], b"\x1f\xff", b"\xff\xff\xff\xff"].map(decoded),
            [None, None, None]
        );
    }
}
