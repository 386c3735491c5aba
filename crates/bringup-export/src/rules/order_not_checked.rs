bringup_model::rule! {
    /// Something that helmfile, Flux or Argo CD would install couldn't be read, so its place in the order wasn't checked.
    ///
    /// ## What to do
    /// Run the check from the root of the repository that the paths refer to, and name the files that hold the sources with
    /// `-f`. Or give a stack file that has a component of the same name.
    pub ORDER_NOT_CHECKED = "order-not-checked"
}
