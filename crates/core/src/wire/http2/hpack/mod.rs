//! HTTP/2 header compression (RFC 7541).

mod decoder;
mod encoder;
mod huffman;
mod table;

pub use self::decoder::{Decoder, Error, MAX_DECODED_HEAD};
pub use self::encoder::Encoder;

#[cfg(test)]
mod tests {
    use bytes::BytesMut;

    use super::*;
    use crate::wire::head::Head;

    #[test]
    fn the_requests_of_rfc_7541_c_4_decode() {
        let mut decoder = Decoder::default();
        let first = decoder
            .decode(b"\x82\x86\x84\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff")
            .unwrap();
        assert_eq!(first.text(":authority"), "www.example.com");

        let second = decoder
            .decode(b"\x82\x86\x84\xbe\x58\x86\xa8\xeb\x10\x64\x9c\xbf")
            .unwrap();
        assert_eq!(second.text(":authority"), "www.example.com");
        assert_eq!(second.text("cache-control"), "no-cache");
    }

    #[test]
    fn what_is_encoded_decodes_alike() {
        let mut head = Head::new();
        for (index, (name, _)) in table::STATIC.iter().enumerate() {
            head.push(name, "v".repeat(index * 9));
        }
        let mut block = BytesMut::new();
        Encoder::default().encode(&head, &mut block);
        assert_eq!(Decoder::default().decode(&block), Ok(head));
    }

    #[test]
    fn a_never_indexed_field_is_passed_on_as_one() {
        // The first field is the example in RFC 7541, C.2.3. The second is `authorization` by index.
        let block = b"\x20\x10\x08password\x06secret\x1f\x08\x01t\x00\x01a\x01b";
        let head = Decoder::default().decode(block).unwrap();
        let mut again = BytesMut::new();
        Encoder::default().encode(&head, &mut again);
        assert_eq!(again, &block[..]);
    }

    #[test]
    fn a_table_size_after_a_field_is_refused() {
        assert_eq!(
            Decoder::default().decode(b"\x82\x20"),
            Err(Error::Malformed)
        );
    }

    #[test]
    fn a_block_that_repeats_a_large_entry_is_refused() {
        let block = [&b"\x40\x01a\x7f\x80\x1e"[..], &[b'x'; 3967], &[0xbe; 1000]].concat();
        assert_eq!(Decoder::default().decode(&block), Err(Error::TooLarge));
    }
}
