//! A gateway on loopback, which lists the writes and can spoil one.
//!
//! Behind it is the stand-in. With `BRINGUP_TEST_OPENCHAMI='SMD BOOT METADATA TOKEN'`, which are the ports of the real services on
//! 127.0.0.1 and a token for them, the tests use those instead, one at a time. **They delete all that these hold.**

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use bringup_model::Json;
use serde_json::Value;

use super::stand_in::{self, Answer, StandIn};

pub(crate) const COLLECTIONS: [&str; 8] = [
    "/hsm/v2/Inventory/Hardware",
    "/hsm/v2/State/Components",
    "/hsm/v2/Inventory/EthernetInterfaces",
    "/hsm/v2/groups",
    "/boot-service/bootconfigurations",
    "/boot-service/nodes",
    "/metadata-service/instanceinfos",
    "/metadata-service/groups",
];

pub(crate) enum Fault {
    /// The write with this number takes effect, and its answer is lost.
    LoseAnswer(usize),
    /// As that, but the function is called first, and no later write arrives.
    Stop(usize, Box<dyn Fn() + Send>),
    /// BSS and the cloud-init server are there, in place of the service under this path.
    Legacy(&'static str),
}

enum Services {
    StandIn(StandIn),
    Real { ports: Vec<String>, agent: ureq::Agent },
}

struct State {
    services: Services,
    writes: Vec<String>,
    fault: Option<Fault>,
}

pub(crate) struct Gateway {
    pub(crate) url: String,
    pub(crate) token: String,
    state: Arc<Mutex<State>>,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl Gateway {
    pub(crate) fn start() -> Self {
        Self::start_with(None)
    }

    pub(crate) fn start_with(tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let real = std::env::var("BRINGUP_TEST_OPENCHAMI").ok();
        let turn = real.as_ref().map(|_| TURN.lock().unwrap_or_else(PoisonError::into_inner));
        let mut ports: Vec<_> = real.iter().flat_map(|it| it.split(' ')).map(str::to_owned).collect();
        let (token, services) = match ports.pop() {
            None => (stand_in::TOKEN.to_owned(), Services::StandIn(StandIn::default())),
            Some(token) => {
                let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
                (token, Services::Real { ports, agent })
            }
        };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http{}://{}", if tls.is_some() { "s" } else { "" }, listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { services, writes: Vec::new(), fault: None }));
        let shared = Arc::clone(&state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, tls) = (Arc::clone(&shared), tls.clone());
                thread::spawn(move || match tls {
                    None => serve(stream, &state),
                    Some(tls) => {
                        serve(rustls::StreamOwned::new(rustls::ServerConnection::new(tls).ok()?, stream), &state)
                    }
                });
            }
        });
        let gateway = Self { url, token, state, _turn: turn };
        gateway.empty();
        gateway
    }

    pub(crate) fn is_real(&self) -> bool {
        matches!(self.state.lock().unwrap().services, Services::Real { .. })
    }

    /// As another tool would. It is not among the listed writes.
    pub(crate) fn call(&self, method: &str, path: &str, body: &Value) -> Answer {
        self.call_with(method, path, Some(&self.token), body)
    }

    pub(crate) fn call_with(&self, method: &str, path: &str, token: Option<&str>, body: &Value) -> Answer {
        self.state.lock().unwrap().services.answer(method, path, token, body)
    }

    pub(crate) fn list(&self, collection: &str) -> Vec<Value> {
        let (_, all) = self.call("GET", collection, &Value::Null);
        all.get("Components").unwrap_or(&all).as_array().cloned().unwrap_or_default()
    }

    pub(crate) fn empty(&self) {
        for collection in COLLECTIONS {
            for record in self.list(collection) {
                let id = ["ID", "label", "metadata.uid"].into_iter().find_map(|key| record.text(key)).unwrap();
                self.call("DELETE", &format!("{collection}/{id}"), &Value::Null);
            }
        }
    }

    /// Each as its method and path, since the last call.
    pub(crate) fn take_writes(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().writes)
    }

    /// Writes are counted from 1, and from here.
    pub(crate) fn spoil(&self, fault: Option<Fault>) {
        let mut state = self.state.lock().unwrap();
        (state.fault, state.writes) = (fault, Vec::new());
    }
}

impl Services {
    fn answer(&mut self, method: &str, path: &str, token: Option<&str>, body: &Value) -> Answer {
        let (ports, agent) = match self {
            Self::StandIn(stand_in) => return stand_in.answer(method, path, token, body),
            Self::Real { ports, agent } => (ports, agent),
        };
        let routes = [("/hsm/", "/hsm/"), ("/boot-service/", "/"), ("/metadata-service/", "/")].into_iter().zip(ports);
        let mut urls = routes
            .filter_map(|((from, to), port)| Some(format!("http://127.0.0.1:{port}{to}{}", path.strip_prefix(from)?)));
        let Some(url) = urls.next() else { return (503, Value::Null) };
        let mut request =
            ureq::http::Request::builder().method(method).uri(url).header("Content-Type", "application/json");
        if let Some(token) = token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let answer = if body.is_null() {
            agent.run(request.body(()).unwrap())
        } else {
            agent.run(request.body(body.to_string()).unwrap())
        };
        let mut answer = answer.unwrap();
        let text = answer.body_mut().read_to_string().unwrap();
        (answer.status().as_u16(), serde_json::from_str(&text).unwrap_or(text.into()))
    }
}

impl State {
    /// `None` ends the connection.
    fn answer(&mut self, method: &str, path: &str, token: Option<&str>, body: &Value) -> Option<Answer> {
        match (&self.fault, method) {
            (Some(Fault::Legacy(absent)), _) if path.starts_with(absent) => return Some((503, Value::Null)),
            (Some(Fault::Legacy(_)), _) if ["/boot/v1/service/status", "/cloud-init/admin/groups"].contains(&path) => {
                return Some((200, Value::Null));
            }
            (_, "GET") => return Some(self.services.answer(method, path, token, body)),
            (Some(Fault::Stop(last, _)), _) if self.writes.len() >= *last => return None,
            _ => self.writes.push(format!("{method} {path}")),
        }
        let answer = self.services.answer(method, path, token, body);
        match &self.fault {
            Some(Fault::LoseAnswer(number)) if *number == self.writes.len() => return None,
            Some(Fault::Stop(number, stop)) if *number == self.writes.len() => stop(),
            _ => return Some(answer),
        }
        None
    }
}

fn serve(stream: impl Read + Write, state: &Mutex<State>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let head: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| {
            head.iter().find_map(|line| line.split_once(": ").filter(|it| it.0.eq_ignore_ascii_case(name)))
        };
        let mut body = vec![0; header("content-length").map_or(0, |it| it.1.parse().unwrap())];
        stream.read_exact(&mut body).ok()?;
        let (mut words, token) =
            (head.first()?.split(' '), header("authorization").and_then(|it| it.1.strip_prefix("Bearer ")));
        let body = serde_json::from_slice(&body).unwrap_or_default();
        let (status, answer) = state.lock().unwrap().answer(words.next()?, words.next()?, token, &body)?;
        let text = if status == 204 {
            String::new()
        } else {
            answer.as_str().map_or_else(|| answer.to_string(), str::to_owned)
        };
        let reply = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n{text}", text.len());
        stream.get_mut().write_all(reply.as_bytes()).and_then(|()| stream.get_mut().flush()).ok()?;
    }
}
