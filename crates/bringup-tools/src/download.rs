//! Downloads a package and checks it, or a file that a stack names.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use rattler_conda_types::{Channel, ChannelConfig};
use sha2::{Digest, Sha256};
use ureq::config::ConfigBuilder;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

use crate::package::Package;
use crate::{FetchError, Reporter};

const PATIENCE: Option<Duration> = Some(Duration::from_mins(1));

/// The address of the folder that holds the channel's `linux-64` and its siblings.
pub(crate) fn channel_url() -> String {
    env::var("BRINGUP_CONDA_MIRROR").ok().filter(|mirror| !mirror.is_empty()).unwrap_or_else(|| {
        let config = ChannelConfig::default_with_root_dir(PathBuf::new());
        Channel::from_name("conda-forge", &config).base_url.as_str().to_owned()
    })
}

pub(crate) fn download(channel: &str, package: &Package, to: &Path, reporter: &dyn Reporter) -> Result<(), FetchError> {
    let failed = |cause| FetchError::Download { file: package.file, cause };
    let url = format!("{}/{}/{}", channel.trim_end_matches('/'), package.platform, package.file);
    let response = agent().get(url).call().map_err(|error| failed(error.into_io()))?;
    // One byte more than is pinned spoils the checksum, and an endless answer can't fill the disk.
    let mut body = response.into_body().into_reader().take(package.size + 1);
    let mut file = fs::File::create(to).map_err(FetchError::cache(to))?;
    let (mut hasher, mut buffer, mut received) = (Sha256::new(), vec![0; 1 << 16], 0);
    while let length @ 1.. = body.read(&mut buffer).map_err(failed)? {
        hasher.update(&buffer[..length]);
        file.write_all(&buffer[..length]).map_err(FetchError::cache(to))?;
        received += length as u64;
        reporter.on_download_progress(package.name, received);
    }
    if hex(&hasher.finalize()) == package.sha256 { Ok(()) } else { Err(FetchError::Checksum { file: package.file }) }
}

/// At most one byte more than a file may have.
pub fn get(url: &str) -> std::io::Result<Vec<u8>> {
    bringup_model::read_capped(agent().get(url).call().map_err(ureq::Error::into_io)?.into_body().into_reader())
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat()
}

pub(crate) fn agent() -> ureq::Agent {
    http_config(RootCerts::PlatformVerifier).timeout_connect(PATIENCE).timeout_per_read(PATIENCE).build().into()
}

/// Takes its proxy from the usual variables.
#[expect(deprecated, reason = "kube uses ring, and a second cryptography library would double the build")]
pub fn http_config(roots: RootCerts) -> ConfigBuilder<AgentScope> {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build();
    ureq::Agent::config_builder().tls_config(tls)
}
