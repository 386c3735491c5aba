use bringup_model::Finding;

use crate::Item;

bringup_model::rule! {
    /// An install hook's Secret or ConfigMap is left from an earlier attempt at the install, and stays as it is although
    /// the hook now has other data.
    ///
    /// ## Why it matters
    /// It may hold a generated key that is in use, so bringup doesn't replace it, and neither does Helm. If you have corrected
    /// one of its values since, the correction doesn't arrive.
    ///
    /// ## What to do
    /// Nothing, if the key is to stay. Otherwise delete the object, and apply again.
    pub(crate) HOOK_NOT_RUN_AGAIN = "hook-not-run-again"
}

pub(crate) fn report(item: &Item) -> Finding {
    let message = format!("{} keeps the data that an earlier attempt at the install gave it", item.key);
    HOOK_NOT_RUN_AGAIN.warning(message).at(item, "", "").help("delete it, if nothing uses that data")
}
