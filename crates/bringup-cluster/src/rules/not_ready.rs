bringup_model::rule! {
    /// An object has failed, or didn't become ready in time.
    ///
    /// ## Why it matters
    /// What depends on the object is held back, and all else is finished. Each object gets 30 minutes from when its own
    /// prerequisites hold.
    ///
    /// ## What to do
    /// Mend the cause that is named, and apply again. If the object is only slow, raise `--timeout` or the component's `timeout`.
    pub NOT_READY = "not-ready"
}
