//! Files that SOPS has encrypted.
//!
//! A file is read as it is, and each ciphertext is then exchanged for its value. So findings point at the file's own
//! lines, and no excerpt can show a secret.

mod ciphertext;
mod decryptor;
pub(crate) mod objects;

use std::sync::Arc;

use bringup_model::{Fault, Source};

use self::ciphertext::{Format, recognise};
pub(crate) use self::ciphertext::{METADATA, START, has_ciphertext};
pub(crate) use self::decryptor::Decryptor;
use crate::rules::encrypted_input;

/// Whether a file of variables or values is encrypted.
pub(crate) fn is_encrypted_data(source: &Arc<Source>) -> Result<bool, Fault> {
    match recognise(source) {
        Some((format @ (Format::Dotenv | Format::Ini | Format::Binary), place)) => {
            Err(encrypted_input::format(place, format.name()).into())
        }
        found => Ok(found.is_some()),
    }
}

/// For a file that bringup doesn't decrypt.
pub(crate) fn refuse_file(source: &Arc<Source>) -> Result<(), Fault> {
    recognise(source).map_or(Ok(()), |(_, place)| Err(encrypted_input::file(place).into()))
}
