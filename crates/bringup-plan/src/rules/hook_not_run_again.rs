use bringup_model::Finding;

use crate::Item;

bringup_model::rule! {
    /// An install hook's Secret or ConfigMap is left from an earlier install attempt, and is not updated with the
    /// hook's new data.
    ///
    /// ## Why it matters
    /// It may hold a generated key that is in use, so neither bringup nor Helm replaces it. Any value that you have
    /// corrected since doesn't take effect.
    ///
    /// ## What to do
    /// Nothing, if you want to keep the existing data. Otherwise delete the object, and apply again.
    pub(crate) HOOK_NOT_RUN_AGAIN = "hook-not-run-again"
}

pub(crate) fn report(item: &Item) -> Finding {
    let message = format!("{} keeps the data that an earlier attempt at the install gave it", item.key);
    HOOK_NOT_RUN_AGAIN.warning(message).at(item, "", "").help("delete it, if nothing uses that data")
}
