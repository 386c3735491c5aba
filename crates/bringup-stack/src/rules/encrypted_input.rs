use bringup_model::{FieldPath, Finding, Object, Span};

bringup_model::rule! {
    /// SOPS ciphertext can't be decrypted, because its file is damaged or it is in a place that bringup doesn't
    /// decrypt.
    ///
    /// ## Why it matters
    /// The ciphertext would be installed in place of a password or a key. bringup decrypts whole files of variables,
    /// values and manifests, and the files of a kustomization. It doesn't decrypt the stack file, a chart's own files,
    /// or a value that was copied out of its file.
    ///
    /// ## What to do
    /// Put the secret in an encrypted YAML file of its own, and list that under `vars`, `values` or `manifests`. Change such
    /// a file only with `sops edit`.
    pub(crate) ENCRYPTED_INPUT = "encrypted-input"
}

const HELP: &str = "put the secrets in an encrypted YAML file of their own, and list it under `vars` or `values`";

pub(crate) fn file(place: Span) -> Finding {
    let message = format!("`{}` is encrypted with SOPS, and bringup doesn't decrypt such a file", place.source.name);
    ENCRYPTED_INPUT.error(message).label(place, "").help(HELP)
}

pub(crate) fn format(place: Span, format: &str) -> Finding {
    let message = format!("SOPS has encrypted `{}` as {format}, and it must be YAML or JSON", place.source.name);
    ENCRYPTED_INPUT.error(message).label(place, "").help("encrypt it with `--input-type yaml --output-type yaml`")
}

pub(crate) fn damaged(place: Span, complaint: &str) -> Finding {
    // Both sides of a mismatch are hashes of the plain values.
    let cause = complaint.split(". File has").next().unwrap_or_default();
    let message = format!("SOPS could not decrypt `{}`: {cause}", place.source.name);
    ENCRYPTED_INPUT.error(message).label(place, "").help("restore the file, and change it only with `sops edit`")
}

pub(crate) fn field(object: &Object, path: &FieldPath) -> Finding {
    let message = format!("`{path}` of {} holds SOPS ciphertext that was copied out of its encrypted file", object.key);
    ENCRYPTED_INPUT.error(message).at(object, path, "").help(HELP)
}
