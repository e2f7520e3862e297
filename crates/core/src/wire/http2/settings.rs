//! The payload of a SETTINGS frame (RFC 9113, section 6.5).

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;

use super::error::Error;

/// The window of a connection or a stream until its peer says otherwise.
pub const DEFAULT_WINDOW: u32 = 65_535;
pub const MAX_WINDOW: u32 = (1 << 31) - 1;
/// The largest frame that every peer accepts.
pub const DEFAULT_FRAME_SIZE: usize = 16_384;
const FRAME_SIZE_LIMITS: RangeInclusive<u32> = DEFAULT_FRAME_SIZE as u32..=(1 << 24) - 1;

const ENABLE_PUSH: u16 = 2;
const MAX_CONCURRENT_STREAMS: u16 = 3;
const INITIAL_WINDOW_SIZE: u16 = 4;
const MAX_FRAME_SIZE: u16 = 5;
const MAX_HEADER_LIST_SIZE: u16 = 6;
const ENABLE_CONNECT_PROTOCOL: u16 = 8;

/// The settings that a frame changes. The size of the header table is of no interest, since our
/// encoder uses no table.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Http2Settings {
    pub enable_push: Option<bool>,
    pub max_concurrent_streams: Option<u32>,
    pub initial_window_size: Option<u32>,
    pub max_frame_size: Option<u32>,
    pub max_header_list_size: Option<u32>,
    /// Whether the frame gave a setting twice. The RFC allows that, but the apiserver does not.
    pub has_duplicates: bool,
}

/// A trace shows this, and names it after the frame.
impl fmt::Debug for Http2Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Settings")
            .field("enable_push", &self.enable_push)
            .field("max_concurrent_streams", &self.max_concurrent_streams)
            .field("initial_window_size", &self.initial_window_size)
            .field("max_frame_size", &self.max_frame_size)
            .field("max_header_list_size", &self.max_header_list_size)
            .field("has_duplicates", &self.has_duplicates)
            .finish()
    }
}

impl Http2Settings {
    pub(super) fn parse(payload: &[u8]) -> Result<Self, Error> {
        let (entries, []) = payload.as_chunks::<6>() else {
            return Err(Error::FrameSize);
        };
        let mut settings = Self::default();
        let mut seen = BTreeSet::new();
        for &[high, low, value @ ..] in entries {
            let id = u16::from_be_bytes([high, low]);
            settings.set(id, u32::from_be_bytes(value))?;
            if !seen.insert(id) {
                settings.has_duplicates = true;
            }
        }
        Ok(settings)
    }

    pub(super) fn to_payload(self) -> Vec<u8> {
        let entries = [
            (ENABLE_PUSH, self.enable_push.map(u32::from)),
            (MAX_CONCURRENT_STREAMS, self.max_concurrent_streams),
            (MAX_HEADER_LIST_SIZE, self.max_header_list_size),
            (INITIAL_WINDOW_SIZE, self.initial_window_size),
            (MAX_FRAME_SIZE, self.max_frame_size),
        ];
        let mut payload = Vec::new();
        for (id, value) in entries {
            if let Some(value) = value {
                payload.extend(id.to_be_bytes());
                payload.extend(value.to_be_bytes());
            }
        }
        payload
    }

    fn set(&mut self, id: u16, value: u32) -> Result<(), Error> {
        const OUT_OF_RANGE: &str = "an HTTP/2 setting out of range";
        match id {
            ENABLE_PUSH | ENABLE_CONNECT_PROTOCOL if value > 1 => {
                return Err(Error::Protocol(OUT_OF_RANGE));
            }
            ENABLE_PUSH => self.enable_push = Some(value == 1),
            MAX_CONCURRENT_STREAMS => self.max_concurrent_streams = Some(value),
            INITIAL_WINDOW_SIZE if value > MAX_WINDOW => {
                return Err(Error::FlowControl(OUT_OF_RANGE));
            }
            INITIAL_WINDOW_SIZE => self.initial_window_size = Some(value),
            MAX_FRAME_SIZE if !FRAME_SIZE_LIMITS.contains(&value) => {
                return Err(Error::Protocol(OUT_OF_RANGE));
            }
            MAX_FRAME_SIZE => self.max_frame_size = Some(value),
            MAX_HEADER_LIST_SIZE => self.max_header_list_size = Some(value),
            // An unknown setting must be ignored.
            _ => {}
        }
        Ok(())
    }
}
