//! Which proxy leads to a server, by the rules of Go's HTTP client and so of kubectl.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

/// `variable` reads the environment.
pub(super) fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let either =
        |name: &str| [name, &name.to_lowercase()].into_iter().find_map(|it| variable(it).filter(|it| !it.is_empty()));
    let is_plain = server.scheme_str() == Some("http");
    let proxy = either(if is_plain { "HTTP_PROXY" } else { "HTTPS_PROXY" })?;
    let host = server.host()?.trim_matches(['[', ']']).to_lowercase();
    let port = server.port_u16().unwrap_or(if is_plain { 80 } else { 443 });
    let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let exceptions = either("NO_PROXY").unwrap_or_default().to_lowercase();
    if is_local || exceptions.split(',').any(|entry| covers(entry.trim(), &host, port)) {
        return None;
    }
    Some(if proxy.contains("://") { proxy } else { format!("http://{proxy}") })
}

fn covers(entry: &str, host: &str, port: u16) -> bool {
    let ip = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>() {
        return ip.is_some_and(|ip| network.contains(&ip));
    }
    let with_port = entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err());
    if with_port.is_some_and(|(_, own)| own.parse() != Ok(port)) {
        return false;
    }
    let name = with_port.map_or(entry, |(name, _)| name).trim_matches(['[', ']']);
    match (name.parse::<IpAddr>(), name.trim_start_matches('*').strip_prefix('.')) {
        _ if entry == "*" => true,
        (Ok(own), _) => ip == Some(own),
        _ if name.is_empty() || ip.is_some() => false,
        (_, Some(domain)) => host.ends_with(&format!(".{domain}")),
        (_, None) => host == name || host.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exceptions_are_those_of_kubectl() {
        for (server, exceptions, is_direct) in [
            ("127.0.0.2:6443", "", true),
            ("[::1]:6443", "", true),
            ("api.corp.example", "", false),
            ("api.corp.example", "other, CORP.example,", true),
            ("api.mycorp.example", "corp.example", false),
            ("corp.example", ".corp.example", false),
            ("api.corp.example", "*.corp.example", true),
            ("api.corp.example:6443", "corp.example:443", false),
            ("api.corp.example", "corp.example:443", true),
            ("10.1.2.3:6443", "10.0.0.0/8", true),
            ("10.1.2.3:6443", "2.3,10.1.2.4,a b/c", false),
            ("[fd00::1]:6443", "fd00:0::1", true),
            ("[fd00::1]:6443", "[fd00::1]:6443", true),
            ("anything", "*", true),
        ] {
            let variable = |name: &str| match name {
                "https_proxy" => Some("proxy:3128".to_owned()),
                _ => (name == "NO_PROXY").then(|| exceptions.to_owned()),
            };
            let proxy = from_environment(&format!("https://{server}").parse().unwrap(), variable);
            assert_eq!(proxy.as_deref(), (!is_direct).then_some("http://proxy:3128"), "{server} {exceptions}");
        }
    }
}
