//! Who must have signed a chart. Helm and cosign do the verifying.

use std::path::{Path, PathBuf};
use std::process::Command;

use bringup_tools::{Tool, Tools};

use super::OCI;
use crate::field::Field;
use crate::files::{self, Place};
use crate::rules::unverified_signature::UNVERIFIED_SIGNATURE;
use crate::{LoadError, process};

#[derive(Clone)]
pub(super) enum Signer {
    /// Any key of it, in Helm's provenance file.
    Keyring(Place),
    Cosign {
        key_file: Option<Place>,
        flags: Vec<String>,
    },
}

pub(super) fn provenance_of(archive: &Path) -> PathBuf {
    archive.with_added_extension("prov")
}

impl Signer {
    pub(super) fn read(field: Field<'_>) -> Option<Self> {
        let chosen = field.record(&["keyring", "cosign"]).one_of(&["keyring", "cosign"])?;
        if chosen.key == "keyring" {
            return chosen.place().map(Self::Keyring);
        }
        let record = chosen.record(&["key", "identity", "issuer", "transparencyLog"]);
        let skips_log = record.get("transparencyLog").and_then(Field::boolean) == Some(false);
        let mut flags = Vec::from_iter(skips_log.then(|| "--insecure-ignore-tlog".to_owned()));
        let signer = record.one_of(&["key", "identity"])?;
        let (text, mut key_file) = (signer.text()?, None);
        if signer.key == "identity" {
            flags.push(format!("--certificate-identity-regexp=^(?:{text})$"));
            flags.push(format!("--certificate-oidc-issuer={}", record.require("issuer")?.text()?));
        } else if text.contains("://") {
            flags.push(format!("--key={text}"));
        } else {
            key_file = signer.place();
        }
        Some(Self::Cosign { key_file, flags })
    }

    pub(super) fn file(&self) -> Option<&Place> {
        match self {
            Self::Keyring(file) => Some(file),
            Self::Cosign { key_file, .. } => key_file.as_ref(),
        }
    }

    /// It changes whenever something else would have to be verified.
    pub(super) fn identity(&self) -> Result<String, LoadError> {
        let key =
            self.file().map(|file| std::fs::read(&file.path).map_err(|error| file.unreadable(&error))).transpose()?;
        let flags = if let Self::Cosign { flags, .. } = self { flags.as_slice() } else { &[] };
        Ok(files::digest(flags.iter().map(String::as_bytes).chain(key.as_deref())))
    }

    pub(super) fn verify_archive(&self, archive: &Path, tools: &Tools) -> Result<(), LoadError> {
        let Self::Keyring(keyring) = self else { return Ok(()) };
        if !provenance_of(archive).is_file() {
            return Err(refusal("it has no provenance file"));
        }
        verify(
            Command::new(tools.locate(Tool::Helm)?)
                .arg("verify")
                .arg("--keyring")
                .arg(&keyring.path)
                .arg("--")
                .arg(archive),
        )
    }

    /// `log` is what `helm pull` printed. cosign gets the digest from it, since a tag may have moved by now.
    pub(super) fn verify_download(
        &self,
        archive: &Path,
        chart: &str,
        log: &str,
        plain_http: bool,
        tools: &Tools,
    ) -> Result<(), LoadError> {
        let Self::Cosign { key_file, flags } = self else { return self.verify_archive(archive, tools) };
        let digest = log.lines().find_map(|line| line.strip_prefix("Digest: "));
        let digest = digest.ok_or_else(|| refusal("Helm didn't report the digest of the chart that it pulled"))?;
        let (folder, name) = chart.trim_start_matches(OCI).rsplit_once('/').unwrap_or_default();
        let name = name.split([':', '@']).next().unwrap_or_default();
        let mut command = Command::new(tools.locate(Tool::Cosign)?);
        command.arg("verify").args(flags).args(key_file.iter().map(|file| format!("--key={}", file.name())));
        command.args(plain_http.then_some("--allow-http-registry"));
        verify(command.arg("--").arg(format!("{folder}/{name}@{}", digest.trim())))
    }
}

fn verify(command: &mut Command) -> Result<(), LoadError> {
    let output = process::run(command, "")?;
    let complaint = || process::error_output(&output).lines().next().unwrap_or_default().to_owned();
    if output.status.success() { Ok(()) } else { Err(refusal(&complaint())) }
}

fn refusal(cause: &str) -> LoadError {
    let finding = UNVERIFIED_SIGNATURE.error(format!("the chart is not signed as the stack requires: {cause}"));
    finding.help("it has no signature, or one by another key; check `signed` against what its publisher states").into()
}
