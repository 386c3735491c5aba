//! Host patterns such as `all:!service`, and ranges such as `node[01:16]`.

use bringup_model::rules::input_too_large::INPUT_TOO_LARGE;
use bringup_model::{Fault, Span};
use regex::Regex;

use super::{HostKind, Inventory};

const MAX_HOSTS_IN_RANGE: usize = 20_000;

/// The names that an inventory's entry stands for, without a port.
pub(super) fn expand_ranges(entry: &str, span: &Span) -> Result<Vec<String>, Fault> {
    let has_port =
        |(name, port): &(&str, &str)| port.parse::<u16>().is_ok() && (name.contains(']') || !name.contains(':'));
    let mut rest = entry.rsplit_once(':').filter(has_port).map_or(entry, |(name, _)| name);
    let mut names = vec![String::new()];
    while let Some((before, (range, after))) = rest.split_once('[').and_then(|(a, b)| Some((a, b.split_once(']')?))) {
        let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
            [first, last] => (first, last, 1),
            [first, last, step] => (first, last, step.parse().unwrap_or(1).max(1)),
            _ => break,
        };
        let width = first.len();
        let parts: Vec<String> =
            match (format!("0{first}").parse::<u64>(), last.parse(), first.parse::<char>(), last.parse()) {
                (Ok(first), Ok(last), ..) => (first..=last)
                    .step_by(step)
                    .take(MAX_HOSTS_IN_RANGE + 1)
                    .map(|it| format!("{it:0width$}"))
                    .collect(),
                (.., Ok(first), Ok(last)) => (first..=last).step_by(step).map(String::from).collect(),
                _ => break,
            };
        if names.len() * parts.len() > MAX_HOSTS_IN_RANGE {
            let message = format!("this range has more than the limit of {MAX_HOSTS_IN_RANGE} hosts");
            return Err(INPUT_TOO_LARGE.error(message).label(span.clone(), "").into());
        }
        names = names.iter().flat_map(|name| parts.iter().map(move |part| format!("{name}{before}{part}"))).collect();
        rest = after;
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

fn terms(pattern: &str) -> Vec<&str> {
    let mut is_in_brackets = false;
    let is_separator = |c: char| {
        is_in_brackets = c == '[' || (is_in_brackets && c != ']');
        !is_in_brackets && (c == ',' || c == ':' || c.is_whitespace())
    };
    pattern.split(is_separator).filter(|term| !term.is_empty()).collect()
}

impl Inventory {
    /// The hosts to walk for a play. Where the inventory is open, a group that it lacks gets a supposed host.
    pub(crate) fn select(&mut self, pattern: &str) -> Vec<usize> {
        let (narrowing, mut plain): (Vec<_>, Vec<_>) =
            terms(pattern).into_iter().partition(|it| it.starts_with(['!', '&']));
        if plain.is_empty() {
            plain.push("all");
        }
        let mut hosts = Vec::new();
        for term in plain {
            let mut found = self.matching(term);
            let name = term.split('[').next().unwrap_or(term);
            if self.is_open && (found.is_empty() || name == "all") {
                let host = self.add_host(&format!("({name})"), HostKind::Supposed);
                self.join(host, name);
                found.push(host);
            }
            hosts.extend(found);
        }
        for term in narrowing {
            let (is_required, found) = (term.starts_with('&'), self.matching(&term[1..]));
            let may_be_in = |host: usize| is_required && self.hosts[host].kind == HostKind::Supposed;
            let found: std::collections::BTreeSet<usize> = found.into_iter().collect();
            hosts.retain(|host| found.contains(host) == is_required || may_be_in(*host));
        }
        let mut seen = std::collections::BTreeSet::new();
        hosts.retain(|host| seen.insert(*host));
        hosts
    }

    fn matching(&mut self, term: &str) -> Vec<usize> {
        if let Some((name, subscript)) =
            term.strip_suffix(']').and_then(|it| it.rsplit_once('[')).filter(|_| !term.starts_with('~'))
        {
            let hosts = self.matching(name);
            let index = |text: &str| match text.strip_prefix('-') {
                Some(back) => hosts.len().checked_sub(back.parse().ok()?),
                None => text.parse::<usize>().ok(),
            };
            let (first, last) = subscript.split_once(':').unwrap_or((subscript, subscript));
            let wanted = index(first).unwrap_or(0)..=index(last).unwrap_or(usize::MAX);
            return hosts.iter().enumerate().filter(|(at, _)| wanted.contains(at)).map(|(_, host)| *host).collect();
        }
        let expression = match term.strip_prefix('~') {
            Some(expression) => format!("^(?:{expression})"),
            None if term.contains(['*', '?']) => {
                format!("^{}$", regex::escape(term).replace("\\*", ".*").replace("\\?", "."))
            }
            None if term == "all" || term == "ungrouped" || self.groups.contains_key(term) => {
                return self.members(term);
            }
            None => return self.host(term).into_iter().collect(),
        };
        let Ok(expression) = Regex::new(&expression) else { return Vec::new() };
        let by_group = self.groups.keys().filter(|name| expression.is_match(name)).flat_map(|name| self.members(name));
        let by_name = self.members("all").into_iter().filter(|host| expression.is_match(&self.hosts[*host].name));
        by_group.chain(by_name).collect()
    }
}
