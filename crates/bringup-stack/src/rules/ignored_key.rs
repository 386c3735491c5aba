bringup_model::rule! {
    /// A helmfile, a bundle or a recipe has a key that bringup doesn't act on.
    ///
    /// ## Why it matters
    /// The key doesn't affect the objects. A note means that it is a setting of the other tool, such as a timeout. A
    /// warning means that bringup skips some work, such as a hook's command or a login.
    ///
    /// ## What to do
    /// For a note, nothing. For a warning, do that work before or after bringup runs.
    pub IGNORED_KEY = "ignored-key"
}
