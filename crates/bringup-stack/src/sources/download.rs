//! Manifests from a URL, held to a checksum.

use std::fs;
use std::sync::Arc;

use bringup_model::{Source, Spanned};

use crate::field::Field;
use crate::rules::{digest_mismatch, unreadable_input::UNREADABLE_INPUT};
use crate::services::Services;
use crate::{LoadError, files};

#[derive(Clone)]
pub(crate) struct Download {
    pub(super) url: Spanned<String>,
    sha256: Spanned<String>,
}

impl Download {
    pub(super) fn read(field: Field<'_>) -> Option<Self> {
        let record = field.record(&["url", "sha256"]);
        let (url, sha256) = (record.require("url"), record.require("sha256"));
        let text = url?.url("download the file yourself, and name it")?;
        if !text.starts_with("https://") && !text.starts_with("http://") {
            return url?.expected("a URL that starts with `https://` or `http://`");
        }
        Some(Self { url: url?.spanned(text), sha256: sha256?.spanned(sha256?.sha256()?) })
    }

    pub(super) fn fetch(&self, services: &Services) -> Result<Arc<Source>, LoadError> {
        let (url, name) = (&self.url.value, format!("{}.yaml", self.sha256.value));
        let cache = services.tools.cache_dir().join("manifests");
        let cached = || fs::read(cache.join(&name)).ok().filter(|bytes| files::sha256(bytes) == self.sha256.value);
        let kept = services.lock.vendored(&name).or_else(cached);
        let is_kept = kept.is_some();
        let bytes = kept.map_or_else(|| bringup_tools::get(url), Ok).map_err(|error| {
            UNREADABLE_INPUT.error(format!("could not download `{url}`: {error}")).label(self.url.span.clone(), "")
        })?;
        let found = files::sha256(&bytes);
        if found != self.sha256.value {
            let finding = digest_mismatch::report(&format!("`{url}`"), &found, self.sha256.span.clone());
            return Err(finding.help("if you have reviewed the new content, write its digest here").into());
        }
        if !is_kept {
            _ = files::write_private(&cache, &name, &bytes);
        }
        services.lock.note_download(name, &bytes);
        Ok(Source::decode(url, &bytes)?)
    }
}
