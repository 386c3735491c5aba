//! Recognises what SOPS has encrypted, so that its ciphertext is never installed.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::yaml::{self, Dialect};
use bringup_model::{Fault, FieldPath, Finding, GroupKind, Json, Object, Source, Span, kinds};
use serde_json::Value;

use crate::LoadError;
use crate::rules::encrypted_input;

const START: &str = "ENC[AES256_GCM,data:";
const FLAT_METADATA: [&str; 2] = ["sops_mac=ENC[", "[sops]"];

/// The length of the ciphertext that the text starts with.
fn ciphertext_length(text: &str) -> Option<usize> {
    let mut rest = text;
    for label in [START, ",iv:", ",tag:", ",type:"] {
        rest = rest.strip_prefix(label)?.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+/=".contains(c));
    }
    Some(text.len() - rest.strip_prefix(']')?.len())
}

fn is_ciphertext(text: &str) -> bool {
    ciphertext_length(text) == Some(text.trim_end().len())
}

fn holds_ciphertext(text: &str) -> bool {
    text.match_indices(START).any(|(at, _)| ciphertext_length(&text[at..]).is_some())
}

/// The first text in the value that passes the test.
fn find(value: &Value, passes: &impl Fn(&str) -> bool) -> Option<FieldPath> {
    let root = FieldPath::default;
    match value {
        Value::String(text) => passes(text).then(root),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, it)| find(it, passes).map(|it| root().index(at).join(it)))
        }
        Value::Object(map) => map.iter().find_map(|(key, it)| find(it, passes).map(|it| root().key(key).join(it))),
        _ => None,
    }
}

/// Such as a SopsSecret. Where the kind itself is encrypted, no operator will get to see the object.
fn is_decrypted_in_cluster(document: &Value) -> bool {
    let names = ["kind", "apiVersion"].map(|field| document.text_or_empty(field));
    let tells = |name: &str| ["sops", "encrypt"].iter().any(|word| name.to_lowercase().contains(word));
    !names.into_iter().any(is_ciphertext) && names.into_iter().any(tells)
}

/// The first encrypted field of a document that has SOPS's metadata.
pub(crate) fn encrypted_field(document: &Value) -> Option<FieldPath> {
    (document["sops"].is_object() && !is_decrypted_in_cluster(document)).then(|| find(document, &is_ciphertext))?
}

/// For a file of any of SOPS's formats: YAML, JSON, dotenv and INI.
pub(crate) fn refuse_file(source: &Arc<Source>) -> Result<(), Fault> {
    let Some(first) = source.text.find(START) else { return Ok(()) };
    let is_flat = source.text.lines().any(|line| FLAT_METADATA.iter().any(|it| line.starts_with(it)));
    let mut documents = yaml::documents(source, Dialect::Kubernetes).map_while(Result::ok);
    let place = if is_flat {
        Some(first..first + START.len())
    } else {
        documents.find_map(|it| Some(it.root.locate(&encrypted_field(&it.root.to_value())?)))
    };
    place.map_or(Ok(()), |range| Err(encrypted_input::file(source.span(range)).into()))
}

/// An encrypted file seldom reads as what it should be. If these errors point into one, that is what to say instead.
pub(crate) fn explain(error: LoadError) -> LoadError {
    let LoadError::Input(findings) = error else { return error };
    let cause = |finding: Finding| match finding.labels.first().map(|label| refuse_file(&label.span.source)) {
        Some(Err(fault)) => *fault,
        _ => finding,
    };
    let mut findings: Vec<_> = findings.into_iter().map(cause).collect();
    findings.dedup_by_key(|finding| finding.to_string());
    LoadError::Input(findings)
}

fn ciphertext_in(object: &Object, passes: impl Fn(&str) -> bool) -> Option<FieldPath> {
    if is_decrypted_in_cluster(&object.body) {
        return None;
    }
    let in_data = || {
        // kustomize breaks long values into lines.
        let decode = |text: &str| BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
        let is_encoded = |text: &str| decode(text).is_ok_and(|it| passes(&String::from_utf8_lossy(&it)));
        Some(FieldPath::from("data").join(find(object.at("data"), &is_encoded)?))
    };
    find(&object.body, &passes).or_else(|| object.is(&kinds::SECRET).then(in_data)?)
}

/// Whether there is ciphertext anywhere, if only in a text that speaks of it.
pub(crate) fn is_mentioned_in(objects: &[Object]) -> bool {
    objects.iter().any(|object| ciphertext_in(object, holds_ciphertext).is_some())
}

/// One error for each file. Outside a Secret, ciphertext in the middle of a text is taken for an example.
pub(crate) fn refuse_objects(objects: &[Object]) -> Result<(), LoadError> {
    let takes_metadata = |crd: &&Object| {
        crd.is(&kinds::CRD)
            && crd.items("spec.versions").iter().any(|it| it.has("schema.openAPIV3Schema.properties.sops"))
    };
    let decrypted: BTreeSet<_> =
        objects.iter().filter(takes_metadata).map(|it| GroupKind::defined_by(&it.body)).collect();
    let mut files = BTreeSet::new();
    let check = |object: &Object| {
        let passes = if object.is(&kinds::SECRET) { holds_ciphertext } else { is_ciphertext };
        let Some(field) = ciphertext_in(object, passes) else { return Ok(()) };
        match object.origin.locate(&field) {
            place if !files.insert(place.as_ref().map(|it: &Span| it.source.name.clone())) => Ok(()),
            Some(place) if object.at("sops").is_object() => Err(encrypted_input::file(place).into()),
            _ => Err(encrypted_input::field(object, &field).into()),
        }
    };
    LoadError::gather(objects.iter().filter(|object| !decrypted.contains(&object.key.kind)).map(check)).map(drop)
}
