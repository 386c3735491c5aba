use bringup_model::{Finding, Json};

use crate::fleet::{Node, amount};
use crate::request::Request;

bringup_model::rule! {
    /// A GPU node offers none of its GPUs to pods, or only some.
    ///
    /// ## Why it matters
    /// The node is still `Ready`. If it offers no GPU, its driver or device plugin isn't running. If only some are
    /// missing, the device plugin has marked them unhealthy, usually after an Xid error.
    ///
    /// ## What to do
    /// Run `bringup why` to diagnose the driver and the device plugin. The plugin's log names the Xid.
    pub GPUS_NOT_OFFERED = "gpus-not-offered"
}

pub(crate) fn find(node: &Node, request: &Request) -> Option<Finding> {
    if request.is_on_cpus || node.claimable_gpus > 0 {
        return None;
    }
    if node.gpus.is_empty() {
        let finding = GPUS_NOT_OFFERED.error("offers no GPU");
        return Some(finding.help("run `bringup why`, or install the GPU operator or a device plugin"));
    }
    let (name, offered) = node.whole_gpus(&request.knowledge)?;
    let present = amount(&node.object.at("status.capacity")[name]);
    (offered < present).then(|| {
        GPUS_NOT_OFFERED
            .error(format!("offers {offered} of its {present} `{name}`"))
            .help("the device plugin's log on that node says why it has marked the others unhealthy")
    })
}
