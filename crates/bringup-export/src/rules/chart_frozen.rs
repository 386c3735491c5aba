use bringup_model::Finding;

bringup_model::rule! {
    /// A bundle contains a chart's rendered objects instead of a reference to the chart.
    ///
    /// ## Why it matters
    /// Other deployment tools install a chart whole and unchanged. That doesn't work if patches, `scheduling` or a
    /// remedy change it, if it shares an object, or if it has to be split. The rendered objects are specific to the
    /// bundle's Kubernetes version, and random values in them change each time you bundle.
    ///
    /// ## What to do
    /// Nothing, if that suits you. To keep the reference, make the change through the chart's own values, or disable
    /// its custom resources and put them in a separate component.
    pub CHART_FROZEN = "chart-frozen"
}

pub(crate) fn report(component: &str, why: impl std::fmt::Display) -> Finding {
    CHART_FROZEN.note(format!("the chart of `{component}` is carried as rendered objects: {why}"))
}
