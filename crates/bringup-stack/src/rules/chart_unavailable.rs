bringup_model::rule! {
    /// A chart, or one of its dependencies, can't be downloaded or read.
    ///
    /// ## Why it matters
    /// bringup can't check or install the component without its chart.
    ///
    /// ## What to do
    /// Check the chart's name, `repo` and `version`. A private repository needs `helm repo add` with your credentials, and
    /// a private registry needs `helm registry login`. A registry without TLS needs `plainHttp: true`.
    pub CHART_UNAVAILABLE = "chart-unavailable"
}
