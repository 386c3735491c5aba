use bringup_model::{FieldPath, Finding, Object, Span};

bringup_model::rule! {
    /// A file of variables, values, manifests or patches is encrypted with SOPS, or an object holds SOPS's ciphertext.
    ///
    /// ## Why it matters
    /// bringup doesn't decrypt SOPS files. The ciphertext would be installed in the place of a password or a key.
    ///
    /// A custom resource that its operator decrypts, such as a SopsSecret, is left alone. So is all that Flux or Argo CD
    /// would install, under `check --for flux` and `check --for argocd`.
    ///
    /// ## What to do
    /// Let a secret variable run SOPS, as in
    /// `token: {secret: {command: [sops, decrypt, --extract, '["token"]', secrets.yaml]}}`, or pipe `sops decrypt` into
    /// `-f -`.
    pub(crate) ENCRYPTED_INPUT = "encrypted-input"
}

const HELP: &str =
    "read each value with a secret variable whose `command` runs `sops decrypt --extract`, or decrypt the file first";

pub(crate) fn file(place: Span) -> Finding {
    let message = format!("`{}` is encrypted with SOPS, which bringup doesn't decrypt", place.source.name);
    ENCRYPTED_INPUT.error(message).label(place, "").help(HELP)
}

pub(crate) fn field(object: &Object, path: &FieldPath) -> Finding {
    let message = format!("`{path}` of {} holds ciphertext from SOPS, which bringup doesn't decrypt", object.key);
    ENCRYPTED_INPUT.error(message).at(object, path, "").help(HELP)
}

/// For helmfile's `secrets`.
pub(crate) fn list(place: Span) -> Finding {
    ENCRYPTED_INPUT.error("helmfile could not decrypt the SOPS files under `secrets`").label(place, "").help(HELP)
}
