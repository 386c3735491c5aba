//! A proxy on loopback in front of a sandbox. It notes each request, and can make one of them fail.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use bringup_sandbox::Sandbox;
use bringup_tools::{Tool, Tools};
use serde_json::json;

/// The sandbox's API over plain HTTP, by way of `kubectl proxy`.
pub(crate) struct PlainApi {
    kubectl: Child,
    address: String,
}

impl PlainApi {
    pub(crate) fn of(sandbox: &Sandbox) -> Self {
        let mut command = Command::new(Tools::quiet().locate(Tool::Kubectl).unwrap());
        command.args(["proxy", "--port=0", "--kubeconfig"]).arg(sandbox.kubeconfig());
        let mut kubectl = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut greeting = String::new();
        BufReader::new(kubectl.stdout.as_mut().unwrap()).read_line(&mut greeting).unwrap();
        Self { kubectl, address: greeting.split_whitespace().last().unwrap().to_owned() }
    }
}

impl Drop for PlainApi {
    fn drop(&mut self) {
        self.kubectl.kill().ok();
        self.kubectl.wait().ok();
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// The request gets this status, and never reaches the server.
    Status(u16),
    /// The server carries the request out, and the connection closes before its reply.
    DroppedReply,
}

/// Gets the method and the path of each request.
type Rule = dyn FnMut(&str) -> Option<Fault> + Send;

pub(crate) struct Proxy {
    pub(crate) kubeconfig: String,
    rule: Arc<Mutex<Box<Rule>>>,
}

impl Proxy {
    pub(crate) fn start(api: &PlainApi) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let kubeconfig = json!({
            "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "users": [{"name": "a", "user": {}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        });
        let rule: Arc<Mutex<Box<Rule>>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let (shared, upstream) = (rule.clone(), api.address.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (rule, upstream) = (shared.clone(), upstream.clone());
                thread::spawn(move || serve(&client, &upstream, &rule));
            }
        });
        Self { kubeconfig: kubeconfig.to_string(), rule }
    }

    pub(crate) fn set_rule(&self, rule: impl FnMut(&str) -> Option<Fault> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }
}

/// Each connection carries one request.
fn serve(mut client: &TcpStream, upstream: &str, rule: &Mutex<Box<Rule>>) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(client), String::new());
    while reader.read_line(&mut head)? > 2 {}
    let Some((request, _)) = head.split_once(" HTTP/") else { return Ok(()) };
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let fault = rule.lock().unwrap()(request);
    if let Some(Fault::Status(code)) = fault {
        let status = json!({"kind": "Status", "code": code, "message": "injected"});
        return write!(client, "HTTP/1.1 {code} Injected\r\nConnection: close\r\n\r\n{status}");
    }
    let mut server = TcpStream::connect(upstream)?;
    server.write_all(&[head.trim_end().as_bytes(), b"\r\nConnection: close\r\n\r\n", &body].concat())?;
    if fault.is_some() {
        return server.read_exact(&mut [0]);
    }
    thread::scope(|scope| {
        // A watch ends with its client.
        scope.spawn(|| reader.read(&mut [0]).ok().and(server.shutdown(Shutdown::Both).ok()));
        io::copy(&mut &server, &mut client).ok();
        client.shutdown(Shutdown::Both)
    })
}
