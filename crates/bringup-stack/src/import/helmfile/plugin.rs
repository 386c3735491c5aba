//! helmfile decrypts an environment's `secrets` through a Helm plugin. This one has the real `sops` do it, and notes the files.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use bringup_tools::{Tool, Tools};
use tempfile::TempDir;

use crate::LoadError;
use crate::files::{self, Place};

/// helmfile chooses its arguments by the version.
const MANIFEST: &str = "name: secrets\nversion: 4.6.0\ncommand: $HELM_PLUGIN_DIR/run\n";
const SCRIPT: &str = r#"#!/bin/sh
printf '%s\n' "$2" >> "$HELM_PLUGIN_DIR/files"
exec "${BRINGUP_SOPS:-sops}" --decrypt "$2"
"#;

pub(super) struct SecretsPlugin(TempDir);

impl SecretsPlugin {
    pub(super) fn new() -> Result<Self, LoadError> {
        let plugin = Self(files::private_folder()?);
        let write = |folder: PathBuf| -> io::Result<()> {
            fs::create_dir(&folder)?;
            fs::write(folder.join("plugin.yaml"), MANIFEST)?;
            fs::write(folder.join("run"), SCRIPT)?;
            fs::set_permissions(folder.join("run"), fs::Permissions::from_mode(0o700))
        };
        write(plugin.folder()).map_err(|error| files::scratch_error(&error))?;
        Ok(plugin)
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("secrets")
    }

    /// `sops` is looked for only once a file has called for it.
    pub(super) fn offer_to(&self, helmfile: &mut Command, tools: &Tools) -> Result<(), LoadError> {
        let data = env::var_os("XDG_DATA_HOME")
            .map_or_else(|| env::home_dir().unwrap_or_default().join(".local/share"), PathBuf::from);
        let users = env::var_os("HELM_PLUGINS").unwrap_or_else(|| data.join("helm/plugins").into());
        let mut folders = OsString::from(self.0.path());
        // Helm refuses two plugins of one name.
        if !env::split_paths(&users).any(|folder| ["helm-secrets", "secrets"].iter().any(|it| folder.join(it).exists()))
        {
            folders.extend([":".into(), users]);
        }
        helmfile.env("HELM_PLUGINS", folders);
        if !self.files().is_empty() {
            helmfile.env("BRINGUP_SOPS", tools.locate(Tool::Sops)?);
        }
        Ok(())
    }

    /// Those that helmfile has asked for.
    pub(super) fn files(&self) -> Vec<Place> {
        let text = fs::read_to_string(self.folder().join("files")).unwrap_or_default();
        let relative = |line| crate::files::relative_path("".as_ref(), std::path::Path::new(line));
        text.lines().map(|line| Place { path: relative(line), span: None }).collect()
    }
}
