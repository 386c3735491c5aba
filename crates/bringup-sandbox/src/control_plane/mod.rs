//! The real programs: etcd, kube-apiserver, kube-controller-manager and kube-scheduler.

mod settings;
mod workspace;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use bringup_tools::{Tool, Tools};
use tokio::time::{Instant, sleep};

use crate::pki::{self, Authority};
use crate::platform::Platform;
use crate::{Admin, Error, INSTALLER, Options, VISITOR};
use workspace::Workspace;

pub(crate) const EGRESS_SOCKET: &str = "egress.sock";
pub(crate) const AUDIT_LOG: &str = "audit.log";
/// Stands in for the system's trust store.
const PUBLIC_ROOTS: &str = "public-roots.crt";
const ADMIN: &str = "sandbox-admin";
const PATIENCE: Duration = Duration::from_mins(3);

pub(crate) struct Programs {
    etcd: PathBuf,
    api_server: PathBuf,
    controller_manager: PathBuf,
    scheduler: PathBuf,
}

impl Programs {
    /// Blocks while it fetches what is missing.
    pub(crate) fn locate(tools: &Tools) -> Result<Self, Error> {
        Ok(Self {
            etcd: tools.locate(Tool::Etcd)?,
            api_server: tools.locate(Tool::ApiServer)?,
            controller_manager: tools.locate(Tool::ControllerManager)?,
            scheduler: tools.locate(Tool::Scheduler)?,
        })
    }
}

pub(crate) struct ControlPlane {
    workspace: Workspace,
    programs: Programs,
    platform: &'static Platform,
    pub(crate) port: u16,
}

impl ControlPlane {
    /// Writes the settings, and starts nothing yet.
    pub(crate) fn new(programs: Programs, public: &Authority, options: &Options) -> Result<Self, Error> {
        let (workspace, platform) = (Workspace::new(options.nodes())?, options.target.platform());
        let signing_key = rcgen::KeyPair::generate()?;
        workspace.write("accounts.key", &signing_key.serialize_pem())?;
        workspace.write("accounts.pub", &signing_key.public_key_pem())?;
        workspace.write(PUBLIC_ROOTS, &public.pem())?;
        workspace.write("admission.json", &settings::admission(&platform.admission_configuration))?;
        workspace.write("audit.json", &settings::audit_policy())?;
        workspace.write("egress.json", &settings::egress())?;
        Ok(Self { workspace, programs, platform, port: 0 })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.workspace.path(name)
    }

    pub(crate) fn kubeconfig(&self, user: &str) -> PathBuf {
        self.path(&format!("{user}.kubeconfig"))
    }

    /// Starts etcd and the API server, and waits until they answer.
    pub(crate) async fn start_api(&mut self, runtime: &tokio::runtime::Handle) -> Result<Admin, Error> {
        self.workspace.spawn("etcd", &self.programs.etcd, &settings::etcd_flags())?;
        let authority = Authority::new("bringup sandbox API")?;
        let identity = authority.issue(&["127.0.0.1"])?;
        self.workspace.write("ca.crt", &authority.pem())?;
        self.workspace.write("server.crt", &identity.certificate)?;
        self.workspace.write("server.key", &identity.key)?;
        let users = [(ADMIN, "system:masters"), (INSTALLER, "installers"), (VISITOR, "visitors")];
        let tokens = [pki::token()?, pki::token()?, pki::token()?];
        let lines = users.iter().zip(&tokens).map(|((user, group), token)| format!("{token},{user},{user},{group}"));
        self.workspace.write("tokens.csv", &lines.collect::<Vec<_>>().join("\n"))?;

        // Another process can take the port between our letting go of it and the server's binding it.
        let mut retries = 3;
        loop {
            self.port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
            for ((user, _), token) in users.iter().zip(&tokens) {
                let kubeconfig = settings::kubeconfig(self.port, &authority.bundle(), user, token);
                self.workspace.write(&format!("{user}.kubeconfig"), &kubeconfig)?;
            }
            let admin = Admin::new(self.port, &tokens[0], authority.client_config()?, runtime.clone());
            match self.restart_api_server(&admin).await {
                Err(Error::Stopped { log, .. }) if log.contains("address already in use") && retries > 0 => {
                    retries -= 1;
                }
                started => return started.map(|()| admin),
            }
        }
    }

    pub(crate) async fn restart_api_server(&mut self, admin: &Admin) -> Result<(), Error> {
        self.workspace.kill("kube-apiserver")?;
        self.workspace.spawn(
            "kube-apiserver",
            &self.programs.api_server,
            &settings::api_server_flags(self.port, &self.platform.admission_plugins),
        )?;
        self.wait_for(admin, "/readyz").await
    }

    pub(crate) fn start_controllers(&mut self) -> Result<(), Error> {
        let Programs { controller_manager, scheduler, .. } = &self.programs;
        self.workspace.spawn("kube-controller-manager", controller_manager, &settings::controller_manager_flags())?;
        self.workspace.spawn("kube-scheduler", scheduler, &settings::controller_flags())
    }

    /// Waits until there is something at `path`, unless a program stops first.
    pub(crate) async fn wait_for(&mut self, admin: &Admin, path: &str) -> Result<(), Error> {
        let deadline = Instant::now() + PATIENCE;
        while !matches!(tokio::time::timeout(Duration::from_secs(5), admin.get(path)).await, Ok(Ok(Some(_)))) {
            self.workspace.check()?;
            if Instant::now() > deadline {
                return Err(Error::Timeout(format!("`{path}`")));
            }
            sleep(Duration::from_millis(40)).await;
        }
        Ok(())
    }
}
