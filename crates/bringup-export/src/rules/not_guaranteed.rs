bringup_model::rule! {
    /// The bundle's deployer can't do something that `apply` would.
    ///
    /// ## Why it matters
    /// A warning means that the install may stop there, or go on too early. A note changes nothing on a first install.
    /// The bundle's README lists them all, for whoever installs it.
    pub NOT_GUARANTEED = "not-guaranteed"
}
