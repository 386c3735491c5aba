//! Tokens, TLS, and where the services are.

use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;

use super::gateway::{Fault, Gateway};
use super::{Site, THREE};
use crate::harness::Project;

#[test]
fn a_bad_token_is_found_before_the_first_write_and_never_shown() {
    let site = Site::new(&THREE);
    // Its claims are `{"exp":1000000000}`.
    let expired = "e30.eyJleHAiOjEwMDAwMDAwMDB9.c2lnbmF0dXJl";
    for (token, cause) in [
        ("not-the-right-token", "SMD refused the token"),
        (expired, "the token expired at 2001-09-09"),
        ("Bearer something", "without `Bearer`"),
    ] {
        site.project.file("token", token).run("apply").exits(2).says(cause).never_says(token);
    }
    site.edit("token: ${{ token }}", "token: written-in-the-file\n      colour: red");
    site.project.run("check").exits(1).says("colour").never_says("written-in-the-file");
    site.edit("token: written-in-the-file\n      colour: red", "").run("apply").exits(2).says("SMD requires a token");
    assert_eq!(site.gateway.take_writes(), [""; 0]);
}

#[test]
#[expect(deprecated, reason = "ring is the one cryptography library of the build")]
fn the_gateway_must_have_a_certificate_of_the_given_authority() {
    let [own, other] =
        ["127.0.0.1", "elsewhere"].map(|name| rcgen::generate_simple_self_signed([name.to_owned()]).unwrap());
    let key = PrivateKeyDer::try_from(own.signing_key.serialize_der()).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![own.cert.der().clone()], key).unwrap();
    let site = Site { gateway: Gateway::start_with(Some(Arc::new(config))), project: Project::offline() };
    site.stack("", "").rows(&THREE).run("apply").exits(2).says("there is no trusted connection to SMD");
    let project = site.edit("mapping:", "ca: ca.pem\n      mapping:");
    project.file("ca.pem", other.cert.pem()).run("apply").exits(2).says("there is no trusted connection to SMD");
    project.file("ca.pem", "nothing").run("apply").exits(2).says("`ca.pem` holds no certificate");
    assert_eq!(site.gateway.take_writes(), [""; 0]);
    project.file("ca.pem", own.cert.pem()).run("apply").exits(0);
    site.assert_boots(&THREE);
}

#[test]
fn each_service_can_have_its_own_url() {
    let site = Site::new(&THREE);
    let url = &site.gateway.url;
    let services = format!("services: {{smd: '{url}/hsm/v2/', boot: '{url}/boot-service'}}");
    site.edit(&format!("url: {url}"), &services).run("check").exits(1).says("`url` or `services.metadata` is missing");
    site.edit("cloudInit: gpu.yaml,", "").run("apply").exits(0);
    assert!(site.gateway.take_writes().iter().all(|write| !write.contains("metadata")));
    assert_eq!(site.kernel(2).unwrap(), "/gpu");
}

#[test]
fn the_legacy_services_are_named() {
    let site = Site::new(&THREE);
    for (absent, name) in [("/boot-service", "legacy BSS"), ("/metadata-service", "legacy cloud-init server")] {
        site.gateway.spoil(Some(Fault::Legacy(absent)));
        site.project.run("apply").exits(2).says(name).says("upgrade to OpenCHAMI v0.2.0");
        assert_eq!(site.gateway.take_writes(), [""; 0]);
    }
}

#[test]
fn a_template_that_is_refused_leaves_nothing_half_done() {
    let site = Site::new(&THREE);
    let ran = site.project.file("gpu.yaml", "fqdn: {{ v1.local_hostname }}\n").run("apply");
    ran.exits(1).says("write `(v1.local_hostname)`").says("metadata-service answered 400");
    assert_eq!(site.gateway.take_writes(), ["POST /metadata-service/groups"]);
}
