bringup_model::rule! {
    /// A helmfile, a bundle or a recipe has a key that bringup can't honour.
    ///
    /// ## Why it matters
    /// Without the key, bringup would install something other than the original deployer does.
    ///
    /// ## What to do
    /// Correct its spelling or remove it. Or write a stack file with `bringup init --from`, and say the same there.
    pub UNSUPPORTED_KEY = "unsupported-key"
}
