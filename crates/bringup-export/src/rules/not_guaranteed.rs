bringup_model::rule! {
    /// The tool that installs the bundle can't do something that `bringup apply` would.
    ///
    /// ## Why it matters
    /// A warning means that the install may get stuck there, or continue too early. A note doesn't affect a first
    /// install. The bundle's README lists them all.
    pub NOT_GUARANTEED = "not-guaranteed"
}
