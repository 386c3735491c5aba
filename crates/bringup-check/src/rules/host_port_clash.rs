bringup_model::rule! {
    /// Two pods need the same host port on the same node.
    ///
    /// ## Why it matters
    /// The later one stays Pending. On the host's network every `containerPort` is a host port, which is how a second
    /// node exporter fails. Pods on different nodes, protocols or host addresses don't clash.
    ///
    /// ## What to do
    /// Give one of them another port, or remove the copy that you don't need.
    pub HOST_PORT_CLASH = "host-port-clash"
}
