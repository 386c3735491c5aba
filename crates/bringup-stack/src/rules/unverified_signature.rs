bringup_model::rule! {
    /// A chart that must be `signed` has no signature, or one that doesn't fit the key or the identity.
    ///
    /// ## What to do
    /// Check the keyring, the key or the identity against what the chart's publisher states. Don't install the chart until
    /// they agree.
    pub(crate) UNVERIFIED_SIGNATURE = "unverified-signature"
}
