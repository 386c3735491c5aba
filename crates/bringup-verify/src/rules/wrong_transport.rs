use bringup_model::Finding;

use crate::fleet::Node;
use crate::reading::Reading;

bringup_model::rule! {
    /// NCCL uses TCP on a node that has RDMA, or RDMA without GPUDirect.
    ///
    /// ## Why it matters
    /// NCCL falls back without an error, and every job over several nodes then runs at a fraction of its speed. A node
    /// has RDMA if it offers such a resource, or if the pod sees an active InfiniBand or EFA port.
    ///
    /// ## What to do
    /// Have a device plugin offer the adapters, and name its resource under `verify.resources` if bringup doesn't know
    /// it. EFA also needs an image with AWS's plugin for NCCL. GPUDirect needs the open kernel module or `nvidia-peermem`.
    pub WRONG_TRANSPORT = "wrong-transport"
}

pub(crate) fn find(node: &Node, reading: &Reading) -> Option<Finding> {
    if reading.is_over_tcp() && (!node.rdma.is_empty() || reading.rdma_ports > 0) {
        return Some(WRONG_TRANSPORT.error("has RDMA, but NCCL uses TCP").help(if node.rdma.is_empty() {
            "it offers no RDMA resource: install a device plugin for its adapters, or name its resource under `verify.resources`"
        } else {
            "check that its RDMA ports are up, and that the image has the libraries for this fabric"
        }));
    }
    reading.lacks_gpu_direct.then(|| {
        WRONG_TRANSPORT
            .warning("sends through the host's memory, without GPUDirect RDMA")
            .help("use the open kernel module or load `nvidia-peermem`, and check that each GPU has an adapter near it")
    })
}
