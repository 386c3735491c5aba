bringup_model::rule! {
    /// A helmfile, a bundle or a recipe has a key that bringup doesn't act on.
    ///
    /// ## Why it matters
    /// The objects are the same without it. As a note, it is a setting of the other deployer, such as a timeout. As a
    /// warning, it is work that is left undone, such as a hook's command or a login.
    ///
    /// ## What to do
    /// For a note, nothing. For a warning, do that work before or after bringup runs.
    pub IGNORED_KEY = "ignored-key"
}
