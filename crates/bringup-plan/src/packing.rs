//! Gzipped JSON, as release records and inventories are stored.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value;

const MAX_UNPACKED_BYTES: u64 = 256 << 20;

pub(crate) fn gzip(value: &Value, level: Compression) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    let packed = encoder.write_all(value.to_string().as_bytes()).and_then(|()| encoder.finish());
    packed.expect("writing to memory can't fail")
}

pub(crate) fn gunzip(packed: &[u8]) -> Option<Value> {
    let mut text = Vec::new();
    GzDecoder::new(packed).take(MAX_UNPACKED_BYTES).read_to_end(&mut text).ok()?;
    serde_json::from_slice(&text).ok()
}
