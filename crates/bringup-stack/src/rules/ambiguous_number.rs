use bringup_model::Finding;

use crate::field::Field;

bringup_model::rule! {
    /// A variable is written like a version, and YAML reads it as a shorter number.
    ///
    /// ## Why it matters
    /// `580.10` becomes `580.1`, which is another version.
    ///
    /// ## What to do
    /// Put it in quotes. If you mean the number, leave out the trailing zero.
    pub AMBIGUOUS_NUMBER = "ambiguous-number"
}

pub(crate) fn check(field: Field<'_>) -> Option<Finding> {
    let (number, span) = (field.node.as_scalar()?.as_number()?, field.span());
    let written = span.text();
    (written.contains('.') && written.ends_with('0') && written.parse::<f64>().is_ok()).then(|| {
        AMBIGUOUS_NUMBER
            .warning(format!("`{}` is the number {number}, not the text `{written}`", field.key))
            .label(span.clone(), "")
            .help(format!("write `\"{written}\"` or `{number}`"))
    })
}
