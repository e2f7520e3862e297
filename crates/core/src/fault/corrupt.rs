//! `corrupt`: one wrong bit in a TLS record, which the client then cannot authenticate.
//!
//! A wrong bit in a record's header would give another error. Following the records of every
//! connection would cost all traffic, so the bit is chosen from the next few bytes alone.

/// A header is the record's type, two bytes of version and two of length.
const HEADER_SIZE: usize = 5;
/// How the header of every record of data begins, in TLS 1.2 and 1.3.
const HEADER_START: [u8; 3] = [23, 3, 3];

/// Damages the record that the first byte of `unsent` belongs to.
pub fn flip_bit(unsent: &mut [u8]) {
    if let Some(byte) = unsent.get_mut(index_in_payload(unsent)) {
        *byte ^= 1;
    }
}

/// A payload is always longer than a header, and what is waiting to be sent ends with a payload.
fn index_in_payload(unsent: &[u8]) -> usize {
    let next_header_is_near = unsent
        .windows(HEADER_START.len())
        .skip(1)
        .take(HEADER_SIZE)
        .any(|bytes| bytes == HEADER_START);
    if next_header_is_near {
        return 0;
    }
    HEADER_SIZE.min(unsent.len().saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_any_offset_the_bit_is_in_the_payload_of_the_same_record() {
        // The shortest record holds its type and a tag of 16 bytes.
        let record = [&[23, 3, 3, 0, 17][..], &[0; 17]].concat();
        let records = record.repeat(2);
        for start in 0..records.len() {
            let flipped = start + index_in_payload(&records[start..]);
            assert_eq!(flipped / record.len(), start / record.len(), "{start}");
            assert!(flipped % record.len() >= HEADER_SIZE, "{start}");
        }
    }
}
