use bringup_model::Finding;

bringup_model::rule! {
    /// A bundle carries a chart's rendered objects instead of the chart.
    ///
    /// ## Why it matters
    /// A deployer installs a chart whole and unchanged. That won't do for one that patches, `scheduling` or a remedy change,
    /// one that shares an object, or one that has to be split. The objects were rendered for the bundle's version of
    /// Kubernetes, and anything that the chart makes up at random is fixed in them, and new with each bundling.
    ///
    /// ## What to do
    /// Nothing, if that suits you. To keep the reference, make the change through the chart's own values, or switch its
    /// custom resources off and put them in a component of their own.
    pub CHART_FROZEN = "chart-frozen"
}

pub(crate) fn report(component: &str, why: impl std::fmt::Display) -> Finding {
    CHART_FROZEN.note(format!("the chart of `{component}` is carried as rendered objects: {why}"))
}
