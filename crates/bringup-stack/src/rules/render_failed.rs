bringup_model::rule! {
    /// Helm or kustomize refused to render a component.
    ///
    /// ## Why it matters
    /// `helm install` or `kubectl apply -k` would fail in the same way.
    ///
    /// ## What to do
    /// Read the marked line of the template. Most often a value that the chart requires is missing or has the wrong type.
    pub RENDER_FAILED = "render-failed"
}
