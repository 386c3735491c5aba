bringup_model::rule! {
    /// A helmfile, a bundle or a recipe has a key that bringup doesn't support.
    ///
    /// ## Why it matters
    /// Without the key, bringup would install something other than the original deployer does.
    ///
    /// ## What to do
    /// Correct its spelling or remove it. Or convert the input with `bringup init --from`, and make the equivalent
    /// setting in the stack file.
    pub UNSUPPORTED_KEY = "unsupported-key"
}
