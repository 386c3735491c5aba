//! Decrypts objects, and sees to it that no ciphertext is installed.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::{FieldPath, Finding, GroupKind, Json, Object, Source, Span, kinds};
use serde_json::Value;

use super::Decryptor;
use super::ciphertext::{
    FLAT_METADATA, METADATA, all_in, find, holds_ciphertext, is_ciphertext, is_comment, recognise,
};
use crate::LoadError;
use crate::rules::encrypted_input;

/// They say which object it is, and so are shown even if they were encrypted.
const PUBLIC: [&str; 6] = ["apiVersion", "kind", "type", "metadata.name", "metadata.namespace", "metadata.labels"];

/// The objects that have ciphertext which no operator decrypts, by position.
fn encrypted(objects: &[Object], passes: fn(&Object, &str) -> bool) -> Vec<(usize, FieldPath)> {
    let takes_metadata = |crd: &&Object| {
        crd.is(&kinds::CRD)
            && crd.items("spec.versions").iter().any(|it| it.has("schema.openAPIV3Schema.properties.sops"))
    };
    let exempt: BTreeSet<_> = objects.iter().filter(takes_metadata).map(|it| GroupKind::defined_by(&it.body)).collect();
    let field = |object: &Object| {
        let passes = |text: &str| passes(object, text);
        let in_data = || {
            let is_encoded = |text: &str| decoded(text).is_some_and(|it| passes(&it));
            Some(FieldPath::from("data").join(find(object.at("data"), &is_encoded)?))
        };
        find(&object.body, &passes).or_else(|| object.is(&kinds::SECRET).then(in_data)?)
    };
    let own = objects.iter().enumerate().filter(|(_, it)| !exempt.contains(&it.key.kind) && !is_for_operator(it));
    own.filter_map(|(position, object)| Some((position, field(object)?))).collect()
}

/// kustomize breaks long values into lines.
fn decoded(text: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()?).into_owned())
}

/// Such as a SopsSecret. Where the kind itself is encrypted, no operator will get to see the object.
fn is_for_operator(object: &Object) -> bool {
    let names = ["kind", "apiVersion"].map(|field| object.text_or_empty(field));
    let tells = |name: &str| ["sops", "encrypt"].iter().any(|word| name.to_lowercase().contains(word));
    !names.into_iter().any(is_ciphertext) && names.into_iter().any(tells)
}

/// `files` gives what the objects were made from. Says whether any was decrypted.
pub(crate) fn decrypt(
    objects: &mut [Object],
    files: impl FnOnce(&[Object]) -> Vec<Arc<Source>>,
    sops: &Decryptor,
) -> Result<bool, LoadError> {
    let found = encrypted(objects, |_, text| holds_ciphertext(text));
    if found.is_empty() {
        return Ok(false);
    }
    let mut files = files(objects);
    files.retain(|file| recognise(file).is_some());
    let exchange = Exchange { files, sops };
    let results = found.iter().map(|(position, _)| exchange.object(&mut objects[*position]));
    Ok(LoadError::gather(results)?.contains(&true))
}

struct Exchange<'a> {
    /// The encrypted ones.
    files: Vec<Arc<Source>>,
    sops: &'a Decryptor,
}

impl Exchange<'_> {
    fn file_with(&self, text: &str) -> Option<&Arc<Source>> {
        all_in(text).find_map(|ciphertext| self.files.iter().find(|file| file.text.contains(ciphertext)))
    }

    fn object(&self, object: &mut Object) -> Result<bool, LoadError> {
        let (mut body, is_known) = (object.body.clone(), |text: &str| self.file_with(text).is_some());
        if find(&body[METADATA], &is_known).is_some() {
            FieldPath::from(METADATA).remove(&mut body);
        }
        // kustomize takes the metadata of a dotenv file for more of its keys.
        if let Some(data) = body.get_mut("data").and_then(Value::as_object_mut).filter(|it| it.contains_key("sops_mac"))
        {
            data.retain(|key, _| !key.starts_with(FLAT_METADATA));
        }
        for field in PUBLIC {
            FieldPath::from(field).find_mut(&mut body).map_or(Ok(()), |it| self.value(it, false))?;
        }
        self.value(&mut body, true)?;
        if GroupKind::of(&body) == kinds::SECRET {
            for (key, value) in body.get_mut("data").and_then(Value::as_object_mut).into_iter().flatten() {
                let text = value.as_str().and_then(decoded).unwrap_or_default();
                if let Some(bytes) = self.text(&text, true)? {
                    *value = BASE64_STANDARD.encode(bytes).into();
                } else if object.at("data")[key] != *value && self.sops.secrets.is_in(value.text_or_empty("")) {
                    self.sops.secrets.add(&text);
                }
            }
        }
        let is_changed = body != object.body;
        object.body = body;
        object.rekey();
        Ok(is_changed)
    }

    fn value(&self, value: &mut Value, is_secret: bool) -> Result<(), LoadError> {
        match value {
            Value::String(text) => match self.file_with(text).filter(|_| is_ciphertext(text)) {
                Some(file) if is_secret => self.sops.reveal(file, value)?,
                Some(file) => *value = self.sops.open(file)?.value(text).unwrap_or_default(),
                None => {
                    if let Some(bytes) = self.text(text, is_secret)? {
                        *text = String::from_utf8_lossy(&bytes).into_owned();
                    }
                }
            },
            Value::Array(items) => {
                items.retain(|item| !is_comment(item));
                items.iter_mut().try_for_each(|item| self.value(item, is_secret))?;
            }
            Value::Object(map) => map.values_mut().try_for_each(|item| self.value(item, is_secret))?,
            _ => {}
        }
        Ok(())
    }

    /// A text that is a whole file, or has values of one in it, as a name with a prefix does.
    fn text(&self, text: &str, is_secret: bool) -> Result<Option<Vec<u8>>, LoadError> {
        let Some(file) = self.file_with(text) else { return Ok(None) };
        let plain = self.sops.open(file)?;
        let exchange = |text: String, ciphertext: &str| match plain.value(ciphertext) {
            Some(Value::String(value)) => text.replace(ciphertext, &value),
            Some(other) => text.replace(ciphertext, &other.to_string()),
            None => text,
        };
        let is_whole = text.lines().eq(file.text.lines());
        let bytes = plain.whole.clone().filter(|_| is_whole);
        let bytes = bytes.unwrap_or_else(|| all_in(text).fold(text.to_owned(), exchange).into_bytes());
        if is_secret && plain.whole.is_some() {
            self.sops.secrets.add(&String::from_utf8_lossy(&bytes));
        }
        Ok(Some(bytes))
    }
}

/// One error for each file. Outside a Secret, ciphertext in the middle of a text is taken for an example.
pub(crate) fn refuse(objects: &[Object]) -> Result<(), LoadError> {
    let passes =
        |it: &Object, text: &str| if it.is(&kinds::SECRET) { holds_ciphertext(text) } else { is_ciphertext(text) };
    let mut files = BTreeSet::new();
    let check = |(position, field): (usize, FieldPath)| {
        let place = objects[position].origin.locate(&field);
        let is_first = files.insert(place.as_ref().map(|it: &Span| it.source.name.clone()));
        if is_first { Err(encrypted_input::field(&objects[position], &field).into()) } else { Ok(()) }
    };
    LoadError::gather(encrypted(objects, passes).into_iter().map(check)).map(drop)
}

/// An encrypted file that is no manifest makes no sense as one. Its error says that it is encrypted.
pub(crate) fn explain(finding: Finding) -> Finding {
    match finding.labels.first().and_then(|label| recognise(&label.span.source)) {
        Some(_) => finding.note("the file is encrypted with SOPS"),
        None => finding,
    }
}
