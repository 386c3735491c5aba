//! The servers of a mapping file, which OpenCHAMI is to boot.

use std::fs::File;
use std::io::Read;
use std::sync::{Arc, OnceLock};

use bringup_model::{Fault, Finding, Source, Span, Spanned};
use bringup_openchami::rules::invalid_mapping::INVALID_MAPPING;
use bringup_openchami::rules::openchami_token;
use bringup_openchami::{Endpoints, Fleet, Group, Ipv4Net, Networks, Service};

use crate::LoadError;
use crate::field::{Field, Record};
use crate::files::Place;

#[derive(Clone)]
pub(crate) struct NodesSpec {
    urls: [Option<String>; 3],
    pub(crate) token: Option<String>,
    ca: Option<Place>,
    mapping: Place,
    networks: Networks,
    /// Each with the file of its template.
    groups: Vec<(Group, Option<Place>)>,
    span: Span,
    loaded: Arc<OnceLock<Result<Nodes, LoadError>>>,
}

#[derive(Clone)]
pub struct Nodes {
    pub fleet: Arc<Fleet>,
    pub endpoints: Endpoints,
    pub(super) warnings: Vec<Finding>,
}

impl NodesSpec {
    pub(super) fn read(field: Field<'_>) -> Option<Self> {
        let record = field.record(&["url", "services", "token", "ca", "mapping", "subnet", "bmcSubnet", "groups"]);
        let groups: Vec<_> = record.require("groups").into_iter().flat_map(Field::entries).filter_map(group).collect();
        let urls = urls(field, &record, groups.iter().any(|(_, template)| template.is_some()));
        // Unlike other fields, it may be a secret, and may come from a playbook that has yet to run.
        let token = record.get("token").filter(|it| !it.is_pending()).and_then(|field| match field.node.as_str() {
            Some(token) => Some(token.trim().to_owned()).filter(|it| !it.is_empty()),
            None => field.expected("text"),
        });
        let subnets = |key| record.items(key).filter_map(subnet).collect();
        let (networks, ca) = (Networks { admin: subnets("subnet"), bmc: subnets("bmcSubnet") }, record.get("ca"));
        let (ca, mapping) = (ca.and_then(Field::place), record.require("mapping")?.place()?);
        Some(Self { urls, token, ca, mapping, networks, groups, span: field.key_span(), loaded: Arc::default() })
    }

    pub(super) fn files(&self) -> Vec<Place> {
        self.groups.iter().flat_map(|(_, template)| template).chain(&self.ca).chain([&self.mapping]).cloned().collect()
    }

    /// A file with an error gives nothing, since a row that is missing would be a node to remove.
    pub(crate) fn load(&self) -> Result<Nodes, LoadError> {
        self.loaded.get_or_init(|| self.load_afresh()).clone()
    }

    fn load_afresh(&self) -> Result<Nodes, LoadError> {
        let read = |place: &Option<Place>| place.as_ref().map(Place::read).transpose();
        let groups = self.groups.iter().map(|(group, file)| Ok(Group { cloud_init: read(file)?, ..group.clone() }));
        let (fleet, mut warnings) = Fleet::read(&self.read_mapping()?, LoadError::gather(groups)?, &self.networks);
        if warnings.iter().any(Finding::is_error) {
            return Err(LoadError::Input(warnings));
        }
        let Self { urls, token, span: declared, .. } = self.clone();
        let endpoints = Endpoints { urls, token, ca: read(&self.ca)?, declared };
        warnings.extend(openchami_token::check_transport(&endpoints));
        Ok(Nodes { fleet: fleet.into(), endpoints, warnings })
    }

    fn read_mapping(&self) -> Result<Arc<Source>, Fault> {
        const WORKBOOKS: [[u8; 4]; 2] = [*b"PK\x03\x04", [0xd0, 0xcf, 0x11, 0xe0]];
        let mut start = [0; 4];
        if File::open(&self.mapping.path).and_then(|mut it| it.read_exact(&mut start)).is_ok()
            && WORKBOOKS.contains(&start)
        {
            let finding =
                INVALID_MAPPING.error(format!("`{}` is a spreadsheet workbook, not a CSV file", self.mapping.name()));
            return Err(finding.label(self.mapping.span.clone(), "").help("save its sheet as CSV in UTF-8").into());
        }
        self.mapping.read().map_err(|fault| Finding { rule: &INVALID_MAPPING, ..*fault }.into())
    }
}

fn urls(whole: Field<'_>, record: &Record<'_>, has_templates: bool) -> [Option<String>; 3] {
    let own = record.get("services").map(|services| services.record(&["smd", "boot", "metadata"]));
    let gateway = record.get("url").map(url);
    Service::ALL.map(|service| match (own.as_ref().and_then(|it| it.get(service.key())), &gateway) {
        (Some(own), _) => url(own),
        (None, Some(gateway)) => gateway.as_ref().map(|it| service.behind(it)),
        (None, None) if !whole.is_map() || service == Service::Metadata && !has_templates => None,
        (None, None) => whole.refuse(format!("`url` or `services.{}` is missing here", service.key())),
    })
}

fn url(field: Field<'_>) -> Option<String> {
    let text = field.url("give the component a `token`")?;
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
    let is_valid = rest.is_some_and(|it| !it.is_empty() && !it.contains([' ', '?', '#']));
    if is_valid { Some(text) } else { field.expected("a URL, such as `https://demo.cluster:8443`") }
}

fn subnet(field: Field<'_>) -> Option<Spanned<Ipv4Net>> {
    let subnet = field.text()?.parse().ok().or_else(|| field.expected("a subnet, such as `172.16.0.0/24`"))?;
    Some(field.spanned(subnet))
}

fn group(field: Field<'_>) -> Option<(Group, Option<Place>)> {
    let record = field.record(&["kernel", "initrd", "params", "cloudInit", "priority"]);
    let text = |field: Field<'_>| Some(field.spanned(field.text()?.trim().to_owned()));
    let priority = record.get("priority").and_then(|field| {
        let number = field.node.as_scalar().and_then(|it| u8::try_from(it.as_u64()?).ok());
        number.filter(|it| *it <= 100).or_else(|| field.expected("a number from 0 to 100"))
    });
    let (initrd, params) = (record.get("initrd").and_then(text), record.get("params").and_then(text));
    let (template, kernel) = (record.get("cloudInit").and_then(Field::place), text(record.require("kernel")?)?);
    let (name, declared, priority) = (field.key.to_owned(), field.key_span(), priority.unwrap_or_default());
    Some((Group { name, declared, kernel, initrd, params, priority, cloud_init: None }, template))
}
