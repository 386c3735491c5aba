//! Keeps a stack to the one cluster that it names.

use bringup_model::{ClusterPin, Fault, Json, Spanned, kinds};

use crate::Cluster;
use crate::api::builtin;
use crate::rules::wrong_cluster;

impl Cluster {
    /// The context and the address are compared before any request is sent.
    pub async fn verify_pin(&self, pin: Option<&Spanned<ClusterPin>>) -> Result<(), Fault> {
        let Some(Spanned { value: ClusterPin { context, server, uid }, span }) = pin else { return Ok(()) };
        let refuse =
            |what: &str, pinned: &str, found: &str| Err(wrong_cluster::report(span, what, pinned, found).into());
        if let Some(pinned) = context.as_ref().filter(|_| *context != self.context) {
            return refuse("context", pinned, self.context.as_deref().unwrap_or("in-cluster"));
        }
        if let Some(pinned) = server.as_ref().filter(|pinned| canonical(pinned) != canonical(&self.server)) {
            return refuse("server", pinned, &self.server);
        }
        let Some(pinned) = uid else { return Ok(()) };
        let system = self.get(&builtin(&kinds::NAMESPACE), &kinds::NAMESPACE.named(None, "kube-system")).await;
        let system = system.map_err(|error| self.fault(&error, "read the UID of `kube-system`"))?;
        match system.unwrap_or_default().text_or_empty("metadata.uid") {
            found if found.eq_ignore_ascii_case(pinned) => Ok(()),
            found => refuse("cluster with the UID", pinned, found),
        }
    }
}

fn canonical(server: &str) -> String {
    let server = server.trim_end_matches('/').to_lowercase();
    server.strip_suffix(":443").unwrap_or(&server).trim_start_matches("https://").to_owned()
}

#[cfg(test)]
mod tests {
    use super::canonical;

    #[test]
    fn spellings_of_one_address_are_equal() {
        assert_eq!(canonical("https://API.example.test:443/"), canonical("https://api.example.test"));
        assert_ne!(canonical("https://api.example.test:6443"), canonical("https://api.example.test"));
    }
}
