//! The programs' flags and configuration files. Paths are relative to the workspace.

use serde_json::{Value, json};

use super::{ADMIN, AUDIT_LOG, EGRESS_SOCKET};
use crate::{INSTALLER, VISITOR};

/// etcd asks for no credentials, so it gets a socket in the private folder. It wants the name to look like `host:port`.
const ETCD: &str = "unix://etcd:1";
const ETCD_PEER: &str = "unix://etcd:2";

/// These would fight the simulators, or have nothing to do.
const IDLE_CONTROLLERS: &[&str] = &[
    "node-lifecycle-controller",
    "endpoints-controller",
    "endpointslice-controller",
    "endpointslice-mirroring-controller",
    "persistentvolume-attach-detach-controller",
    "ttl-controller",
];

fn flags(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

pub(super) fn etcd_flags() -> Vec<String> {
    flags(&format!(
        "--data-dir=etcd --unsafe-no-fsync --enable-grpc-gateway=false --logger=zap --log-level=error
         --listen-client-urls={ETCD} --advertise-client-urls={ETCD}
         --listen-peer-urls={ETCD_PEER} --initial-advertise-peer-urls={ETCD_PEER} --initial-cluster=default={ETCD_PEER}
         --heartbeat-interval=25 --election-timeout=125"
    ))
}

pub(super) fn api_server_flags(port: u16, plugins: &[String]) -> Vec<String> {
    let plugins = plugins.join(",");
    flags(&format!(
        "--etcd-servers={ETCD} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
         --tls-cert-file=server.crt --tls-private-key-file=server.key --cert-dir=.
         --endpoint-reconciler-type=none --service-cluster-ip-range=127.96.0.0/16
         --egress-selector-config-file=egress.json --kubelet-preferred-address-types=InternalIP
         --authorization-mode=RBAC --token-auth-file=tokens.csv --allow-privileged=true
         --service-account-issuer=https://kubernetes.default.svc
         --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
         --admission-control-config-file=admission.json
         --enable-admission-plugins={plugins} --disable-admission-plugins=TaintNodesByCondition
         --audit-policy-file=audit.json --audit-log-path={AUDIT_LOG}
         --enable-priority-and-fairness=false --profiling=false"
    ))
}

pub(super) fn controller_flags() -> Vec<String> {
    flags(&format!(
        "--kubeconfig={ADMIN}.kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=500 --kube-api-burst=1000"
    ))
}

pub(super) fn controller_manager_flags() -> Vec<String> {
    let own = format!(
        "--controllers=*,-{} --service-account-private-key-file=accounts.key --root-ca-file=ca.crt
         --flex-volume-plugin-dir=volume-plugins",
        IDLE_CONTROLLERS.join(",-")
    );
    [controller_flags(), flags(&own)].concat()
}

/// Webhooks with a URL count as `controlplane`. Services, nodes and pods count as `cluster`.
pub(super) fn egress() -> Value {
    let connection = json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": EGRESS_SOCKET}}});
    json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}, {"name": "controlplane", "connection": connection}],
    })
}

pub(super) fn admission(plugins: &[Value]) -> Value {
    json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins})
}

pub(super) fn audit_policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "users": [INSTALLER, VISITOR]}],
    })
}

pub(super) fn kubeconfig(port: u16, bundle: &str, user: &str, token: &str) -> Value {
    let cluster = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority-data": bundle});
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "sandbox", "cluster": cluster}],
        "users": [{"name": user, "user": {"token": token}}],
        "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": user}}],
        "current-context": "sandbox",
    })
}
