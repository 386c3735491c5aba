use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::{FieldPath, Object, Severity, kinds};
use serde_json::Value;

use super::Mend;

bringup_model::rule! {
    /// A `caBundle` is empty or holds no certificate, as the usual `Cg==` does.
    ///
    /// ## Why it matters
    /// Something else is meant to fill the field in. Once it has, the next apply conflicts with it or blanks the real
    /// bundle. From Kubernetes 1.31, a CRD with such a bundle is not served at all.
    ///
    /// ## Remedy
    /// bringup leaves the field out. A bundle that holds a certificate is kept.
    pub PLACEHOLDER_CA_BUNDLE = "placeholder-ca-bundle", is_remedy: true
}

pub(super) fn find(object: &Object) -> Vec<Mend> {
    let (pattern, otherwise) = if object.is(&kinds::CRD) {
        ("spec.conversion.webhook.clientConfig.caBundle", Severity::Error)
    } else if object.is(&kinds::API_SERVICE) {
        ("spec.caBundle", Severity::Warning)
    } else if object.key.kind.group == kinds::MUTATING_WEBHOOKS.group {
        ("webhooks[*].clientConfig.caBundle", Severity::Warning)
    } else {
        return Vec::new();
    };
    let fields = FieldPath::from(pattern).expand(&object.body);
    let removed: Vec<_> =
        fields.into_iter().filter(|(_, bundle)| is_placeholder(bundle)).map(|(path, _)| path).collect();
    let Some(first) = removed.first() else { return Vec::new() };
    let finding = PLACEHOLDER_CA_BUNDLE.remedy(format!("{} has a placeholder for its CA bundle", object.key));
    vec![Mend {
        finding: finding.mended_at(object, first, "left out, so that the CA injector can fill it in"),
        removed,
        replaced: Vec::new(),
        otherwise,
    }]
}

fn is_placeholder(bundle: &Value) -> bool {
    bundle.as_str().is_some_and(|text| {
        let pem = BASE64_STANDARD.decode(text.replace(char::is_whitespace, "")).unwrap_or_default();
        !String::from_utf8_lossy(&pem).contains("-----BEGIN")
    })
}
