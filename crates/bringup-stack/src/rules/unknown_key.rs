use bringup_model::{Finding, did_you_mean};

use crate::field::Field;

bringup_model::rule! {
    /// The stack file has a key that bringup doesn't know.
    ///
    /// ## Why it matters
    /// An ignored key would install something other than what you wrote.
    ///
    /// ## What to do
    /// Correct its spelling or its indentation. If a later version of bringup added the key, upgrade.
    pub UNKNOWN_KEY = "unknown-key"
}

pub(crate) fn report(field: Field<'_>, known: &[&str]) -> Finding {
    let help = did_you_mean(field.key, known.iter().copied());
    let finding = UNKNOWN_KEY.error(format!("unknown key `{}`", field.key)).label(field.key_span(), "");
    match help {
        Some(help) => finding.help(help),
        None => {
            finding.note(format!("the keys here are `{}`", known.join("`, `"))).help("remove it, or use one of those")
        }
    }
}
