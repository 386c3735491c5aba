//! What sources are made with.

use std::sync::Arc;

use bringup_tools::Tools;

use crate::lock::Lock;
use crate::sops::Decryptor;

#[derive(Clone)]
pub(crate) struct Services {
    pub(crate) tools: Tools,
    pub(crate) sops: Decryptor,
    pub(crate) lock: Arc<Lock>,
}
