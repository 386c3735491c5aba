//! Runs the real `sops`, once for each file. Its input and its output go through pipes.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bringup_model::secret::STAND_IN;
use bringup_model::yaml::{self, Dialect};
use bringup_model::{Finding, Severity, Source, Span};
use bringup_tools::{Tool, Tools};
use serde_json::Value;

use super::ciphertext::{Format, all_in, is_ciphertext, is_comment, recognise};
use crate::rules::{encrypted_input, missing_decryption_key};
use crate::secrets::Secrets;
use crate::{LoadError, Secrecy, process};

/// The exit code of `sops` when no key that it can reach opens the file.
const NO_KEY: i32 = 128;

/// Clones share what has been decrypted.
#[derive(Clone)]
pub(crate) struct Decryptor {
    pub(crate) secrecy: Secrecy,
    pub(crate) secrets: Secrets,
    tools: Tools,
    /// By the text of the file.
    opened: Arc<Mutex<Opened>>,
}

type Opened = BTreeMap<String, Result<Arc<Plaintext>, LoadError>>;

#[derive(Default)]
pub(super) struct Plaintext {
    /// By ciphertext.
    values: BTreeMap<String, Value>,
    /// `None` if stand-ins take the place of its values.
    pub(super) whole: Option<Vec<u8>>,
}

impl Plaintext {
    pub(super) fn value(&self, ciphertext: &str) -> Option<Value> {
        let stand_in = || match ciphertext.rsplit(':').next() {
            Some("int]" | "float]") => Value::from(1),
            Some("bool]") => true.into(),
            _ => STAND_IN.into(),
        };
        self.values.get(ciphertext).cloned().or_else(|| self.whole.is_none().then(stand_in))
    }

    fn read(source: &Arc<Source>, format: Format, whole: Vec<u8>) -> Self {
        let (mut values, plain) = (BTreeMap::new(), Source::confidential("", String::from_utf8_lossy(&whole)));
        if format == Format::Dotenv {
            let plain: BTreeMap<_, _> = plain.text.lines().filter_map(|line| line.split_once('=')).collect();
            for (name, text) in source.text.lines().filter_map(|line| line.split_once('=')) {
                values.extend(all_in(text).zip(plain.get(name)).map(|(it, value)| (it.to_owned(), (*value).into())));
            }
        } else if matches!(format, Format::Yaml | Format::Json) {
            let documents = |it| yaml::documents(it, Dialect::Kubernetes).map_while(Result::ok);
            for (encrypted, plain) in documents(source).zip(documents(&plain)) {
                pair(&encrypted.root.into_value(), &plain.root.into_value(), &mut values);
            }
        }
        Self { values, whole: Some(whole) }
    }
}

fn pair(encrypted: &Value, plain: &Value, values: &mut BTreeMap<String, Value>) {
    match encrypted {
        Value::String(text) if is_ciphertext(text) => _ = values.insert(text.clone(), plain.clone()),
        Value::Array(items) => {
            items.iter().filter(|it| !is_comment(it)).enumerate().for_each(|(at, it)| pair(it, &plain[at], values));
        }
        Value::Object(map) => map.iter().for_each(|(key, item)| pair(item, &plain[key], values)),
        _ => {}
    }
}

impl Decryptor {
    pub(crate) fn new(tools: Tools, secrecy: Secrecy) -> Self {
        Self { secrecy, secrets: Secrets::default(), tools, opened: Arc::default() }
    }

    /// Exchanges the ciphertext in a part of an encrypted file for its values, and notes those as secrets.
    pub(crate) fn reveal(&self, file: &Arc<Source>, part: &mut Value) -> Result<(), LoadError> {
        self.exchange(&*self.open(file)?, part);
        Ok(())
    }

    /// Notes all the values of a file that another program has decrypted.
    pub(crate) fn note(&self, file: &Arc<Source>) -> Result<(), LoadError> {
        self.open(file)?.values.values().for_each(|value| self.secrets.add_all(value));
        Ok(())
    }

    /// A note for the files for which there are only stand-ins.
    pub(crate) fn unopened(&self) -> Vec<Finding> {
        let opened = self.opened();
        let errors = opened.values().filter_map(|it| it.as_ref().err()).flat_map(LoadError::findings).cloned();
        let notes = errors.filter(|_| self.secrecy == Secrecy::IfAvailable);
        missing_decryption_key::merge(notes.map(|it| Finding { severity: Severity::Note, ..it }).collect())
    }

    fn exchange(&self, plain: &Plaintext, part: &mut Value) {
        match part {
            Value::String(text) if is_ciphertext(text) => {
                if let Some(value) = plain.value(text) {
                    plain.whole.iter().for_each(|_| self.secrets.add_all(&value));
                    *part = value;
                }
            }
            Value::Array(items) => {
                items.retain(|item| !is_comment(item));
                items.iter_mut().for_each(|item| self.exchange(plain, item));
            }
            Value::Object(map) => map.values_mut().for_each(|item| self.exchange(plain, item)),
            _ => {}
        }
    }

    fn opened(&self) -> MutexGuard<'_, Opened> {
        self.opened.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One file at a time, since `sops` may ask for a passphrase or for a touch of a hardware key.
    pub(super) fn open(&self, file: &Arc<Source>) -> Result<Arc<Plaintext>, LoadError> {
        let Some((format, place)) = recognise(file).filter(|_| self.secrecy != Secrecy::Unread) else {
            return Ok(Arc::default());
        };
        let opened = self.opened().entry(file.text.clone()).or_insert_with(|| self.run(format, place)).clone();
        opened.or_else(|error| if self.secrecy == Secrecy::Required { Err(error) } else { Ok(Arc::default()) })
    }

    fn run(&self, format: Format, place: Span) -> Result<Arc<Plaintext>, LoadError> {
        let mut command = Command::new(self.tools.locate(Tool::Sops)?);
        command.args(["--decrypt", "--input-type", format.name(), "--output-type", format.name(), "/dev/stdin"]);
        let output = process::run(&mut command, &place.source.text)?;
        let complaint = process::error_output(&output);
        match output.status.code() {
            Some(0) => Ok(Plaintext::read(&place.source, format, output.stdout).into()),
            Some(NO_KEY) => Err(missing_decryption_key::report(place, &complaint).into()),
            _ => Err(encrypted_input::damaged(place, &complaint).into()),
        }
    }
}
