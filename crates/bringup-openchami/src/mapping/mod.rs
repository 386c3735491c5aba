//! Omnia's `pxe_mapping_file.csv`, with one row for each server.

mod column;
mod sheet;
#[cfg(test)]
mod tests;

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use bringup_model::{Finding, Source, Span, did_you_mean, quoted_list};

pub(crate) use self::column::Column;
use self::sheet::{Line, Sheet};
use crate::mac::Mac;
use crate::rules::invalid_mapping::INVALID_MAPPING;

#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) server: Server,
    line: Line,
    columns: Arc<[Option<Column>]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Server {
    /// In lower case, as SMD keeps a group's label.
    pub(crate) group: String,
    /// Omnia's `GROUP_NAME`, which says where the server stands.
    pub(crate) rack: Option<String>,
    /// In upper case, as Omnia records it.
    pub(crate) tag: String,
    pub(crate) parent_tag: Option<String>,
    pub(crate) hostname: String,
    pub(crate) admin_mac: Mac,
    pub(crate) admin_ip: Ipv4Addr,
    pub(crate) bmc_mac: Option<Mac>,
    pub(crate) bmc_ip: Option<Ipv4Addr>,
    pub(crate) ib_nic_name: Option<String>,
    /// It has 6, 8 or 20 pairs.
    pub(crate) ib_mac: Option<String>,
    pub(crate) ib_ip: Option<Ipv4Addr>,
    pub(crate) ib_ipv6: Option<Ipv6Addr>,
}

impl Server {
    /// The number in a host name such as `nid007`.
    pub(crate) fn named_nid(&self) -> Option<i32> {
        let digits = self.hostname.strip_prefix("nid").filter(|rest| !rest.starts_with('-'))?;
        digits.parse().ok().filter(|nid| *nid > 0)
    }
}

impl Row {
    pub(crate) fn span(&self, column: Column) -> Span {
        self.line.span(self.columns.iter().position(|it| *it == Some(column)).unwrap_or(usize::MAX))
    }
}

/// The rows that are well formed, and what is wrong with the others.
pub(crate) fn read(source: &Arc<Source>) -> (Vec<Row>, Vec<Finding>) {
    let sheet = match Sheet::read(source) {
        Ok(sheet) => sheet,
        Err(fault) => return (Vec::new(), vec![*fault]),
    };
    let mut findings = check_header(&sheet);
    if findings.iter().any(Finding::is_error) {
        return (Vec::new(), findings);
    }
    if sheet.lines.is_empty() {
        let finding = INVALID_MAPPING.error(format!("`{}` lists no server", source.name));
        findings.push(finding.label(sheet.header.span(0), "").help("to remove all nodes, run `bringup delete`"));
    }
    let columns: Arc<[_]> = sheet.columns.into();
    let row = |line: Line| {
        let server = Cells { line: &line, columns: &columns, findings: &mut findings }.server()?;
        Some(Row { server, line, columns: Arc::clone(&columns) })
    };
    (sheet.lines.into_iter().filter_map(row).collect(), findings)
}

fn check_header(Sheet { header, columns, .. }: &Sheet) -> Vec<Finding> {
    let mut findings = Vec::new();
    let absent = || Column::NAMES.into_iter().filter(|(_, column)| !columns.contains(&Some(*column)));
    for (position, (heading, column)) in header.cells.iter().zip(columns).enumerate() {
        let span = header.span(position);
        if let Some(first) = columns[..position].iter().position(|it| it.is_some() && it == column) {
            let finding = INVALID_MAPPING.error(format!("the column `{}` is there twice", heading.trim()));
            findings.push(finding.label(span, "").label(header.span(first), "the first"));
        } else if let (None, Some(help)) = (column, did_you_mean(heading.trim(), absent().map(|(name, _)| name))) {
            let finding = INVALID_MAPPING.warning(format!("the column `{}` is not read", heading.escape_debug()));
            findings.push(finding.label(span, "").help(help));
        }
    }
    let missing: Vec<_> = Column::REQUIRED.into_iter().filter(|it| !columns.contains(&Some(*it))).collect();
    if !missing.is_empty() {
        let names = quoted_list(missing.iter().map(|it| it.name()));
        let finding = INVALID_MAPPING.error(format!("the header lacks {names}")).label(header.span(0), "");
        findings.push(finding.help(match missing[..] {
            [Column::FunctionalGroup] => "a file of Omnia 1.7 has no such column; add it, with each server's group",
            _ => "add it, or correct its spelling",
        }));
    }
    findings
}

struct Cells<'a> {
    line: &'a Line,
    columns: &'a [Option<Column>],
    findings: &'a mut Vec<Finding>,
}

impl Cells<'_> {
    fn server(mut self) -> Option<Server> {
        const TAG: &str = "a service tag, which has only letters and digits";
        const NAME: &str = "a name of letters, digits, `_` and `-`";
        const MAC: &str = "a MAC address, which has six pairs of hexadecimal digits joined by `:` or `-`";
        const IP: &str = "an IPv4 address";
        const HOST: &str =
            "a host name, which starts with a letter and has at most 63 letters, digits and inner hyphens";

        if let Some(position) = self.line.swallowing_cell() {
            return self
                .refuse(position, "this quote isn't closed, so the rows below become part of the cell".to_owned());
        }
        let mut surplus = self.line.cells.iter().enumerate().skip(self.columns.len());
        if let Some((position, _)) = surplus.find(|(_, cell)| !cell.trim().is_empty()) {
            return self.refuse(position, format!("the header has only {} columns", self.columns.len()));
        }
        let known = self.findings.len();
        let tag = |text: &str| made_of(text, "").map(|it| it.to_ascii_uppercase());
        let name = |text: &str| made_of(text, "_-").map(|it| it.to_ascii_lowercase());
        let mac = |text: &str| Mac::parse(text).filter(|mac| !mac.is_placeholder());
        let ip = |text: &str| text.parse().ok().filter(|ip: &Ipv4Addr| !ip.is_unspecified() && !ip.is_broadcast());
        let group = self.get(Column::FunctionalGroup, NAME, name);
        let rack = self.get(Column::Rack, NAME, name);
        let (tag, parent_tag) = (self.get(Column::ServiceTag, TAG, tag), self.get(Column::ParentServiceTag, TAG, tag));
        let hostname = self.get(Column::Hostname, HOST, hostname);
        let (admin_mac, admin_ip) = (self.get(Column::AdminMac, MAC, mac), self.get(Column::AdminIp, IP, ip));
        let (bmc_mac, bmc_ip) = (self.get(Column::BmcMac, MAC, mac), self.get(Column::BmcIp, IP, ip));
        let ib_nic_name = self.get(Column::IbNicName, "the name of an adapter", |text| made_of(text, "._-"));
        let ib_mac = self.get(Column::IbMac, "an InfiniBand address of 6, 8 or 20 hexadecimal pairs", infiniband_mac);
        let ib_ip = self.get(Column::IbIp, IP, ip);
        let ib_ipv6 = self.get(Column::IbIpv6, "an IPv6 address", |text| text.parse().ok());
        let server = Server {
            group: group?,
            rack,
            tag: tag?,
            parent_tag,
            hostname: hostname?,
            admin_mac: admin_mac?,
            admin_ip: admin_ip?,
            bmc_mac,
            bmc_ip,
            ib_nic_name,
            ib_mac,
            ib_ip,
            ib_ipv6,
        };
        (self.findings.len() == known).then_some(server)
    }

    fn get<T>(&mut self, column: Column, form: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let position = self.columns.iter().position(|it| *it == Some(column))?;
        let name = column.name();
        match self.line.cells.get(position).unwrap_or_default().trim() {
            "" if Column::REQUIRED.contains(&column) => self.refuse(position, format!("`{name}` is empty")),
            "" => None,
            text => parse(text).or_else(|| {
                let shown: String = text.chars().take(80).flat_map(char::escape_default).collect();
                let finding = INVALID_MAPPING.error(format!("`{shown}` in `{name}` is not {form}"));
                let mut finding = finding.label(self.line.span(position), "");
                if text.replace(',', ".").parse::<f64>().is_ok() {
                    finding =
                        finding.help("a spreadsheet may have converted it to a number; format the column as text");
                }
                self.findings.push(finding);
                None
            }),
        }
    }

    fn refuse<T>(&mut self, position: usize, message: String) -> Option<T> {
        let span = self.line.span(position);
        let span = span.source.span(span.range.start..span.range.end.min(span.first_line().end));
        self.findings.push(INVALID_MAPPING.error(message).label(span, ""));
        None
    }
}

fn made_of(text: &str, marks: &str) -> Option<String> {
    (text.len() <= 255 && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))).then(|| text.to_owned())
}

fn hostname(text: &str) -> Option<String> {
    let is_label = text.len() <= 63 && text.starts_with(char::is_alphabetic) && !text.ends_with('-');
    made_of(text, "-").filter(|_| is_label).map(|name| name.to_ascii_lowercase())
}

fn infiniband_mac(text: &str) -> Option<String> {
    let pairs: Vec<_> = text.split([':', '-']).collect();
    let is_pair = |pair: &&str| pair.len() == 2 && pair.bytes().all(|digit| digit.is_ascii_hexdigit());
    ([6, 8, 20].contains(&pairs.len()) && pairs.iter().all(is_pair)).then(|| pairs.join(":").to_ascii_lowercase())
}
