//! Certificate authorities that live as long as one sandbox.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::Error;

pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, as PEM.
#[derive(Clone)]
pub(crate) struct Identity {
    pub(crate) certificate: String,
    pub(crate) key: String,
}

impl Authority {
    pub(crate) fn new(name: &str) -> Result<Self, Error> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    pub(crate) fn pem(&self) -> String {
        self.0.pem()
    }

    /// The certificate as a `caBundle` field holds it.
    pub(crate) fn bundle(&self) -> String {
        BASE64_STANDARD.encode(self.pem())
    }

    pub(crate) fn issue(&self, hosts: &[&str]) -> Result<Identity, Error> {
        let key = KeyPair::generate()?;
        let params = CertificateParams::new(hosts.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        Ok(Identity { certificate: params.signed_by(&key, &self.0)?.pem(), key: key.serialize_pem() })
    }

    /// Trusts this authority alone.
    pub(crate) fn client_config(&self) -> Result<Arc<ClientConfig>, Error> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone())?;
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
    }
}

impl Identity {
    pub(crate) fn is_for(&self, host: &str) -> bool {
        let Ok(leaf) = CertificateDer::from_pem_slice(self.certificate.as_bytes()) else { return false };
        let (Ok(leaf), Ok(host)) = (ParsedCertificate::try_from(&leaf), ServerName::try_from(host)) else {
            return false;
        };
        rustls::client::verify_server_name(&leaf, &host).is_ok()
    }

    /// `None` unless the key and the certificate can be read, and belong together.
    pub(crate) fn server_config(&self) -> Option<Arc<ServerConfig>> {
        let chain = CertificateDer::pem_slice_iter(self.certificate.as_bytes()).flatten().collect();
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).ok()?;
        let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().ok()?;
        builder.with_no_client_auth().with_single_cert(chain, key).ok().map(Arc::new)
    }
}

/// A bearer token. The API server's port is open to every user of the machine.
pub(crate) fn token() -> Result<String, Error> {
    let random = ring::rand::generate::<[u8; 24]>(&ring::rand::SystemRandom::new());
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random.map_err(|_| rustls::Error::FailedToGetRandomBytes)?.expose()))
}

#[expect(deprecated, reason = "kube uses ring, and a second cryptography library would double the build")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
