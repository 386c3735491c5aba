//! Filters over lists and maps whose items are at hand.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Eval;
use super::expression::CallArguments;
use super::filters::Filter;
use crate::jinja::{Expr, Site};
use crate::logic::Cond;
use crate::value::{Shape, Value};

pub(super) fn pairs(map: &Value) -> Vec<Value> {
    let pair = |(key, value): &(_, Value)| {
        Value::map(vec![("key".into(), Value::Text(Rc::clone(key))), ("value".into(), value.clone())])
    };
    map.entries().iter().map(pair).collect()
}

/// What a loop over a list or a map goes through.
pub(super) fn members(value: &Value) -> Option<Vec<Value>> {
    match value {
        Value::List(list) => Some(list.items.clone()),
        Value::Map(map) => Some(map.items.iter().map(|(key, _)| Value::Text(Rc::clone(key))).collect()),
        _ => None,
    }
}

/// `None` if an item may be a list that isn't at hand.
pub(super) fn flattened(items: &[Value], levels: i64) -> Option<Vec<Value>> {
    let mut flat = Vec::new();
    for item in items {
        match item {
            Value::List(inner) if levels > 0 => flat.extend(flattened(&inner.items, levels - 1)?),
            _ if levels > 0 && matches!(item.shape(), Shape::List | Shape::Any) => return None,
            _ => flat.push(item.clone()),
        }
    }
    Some(flat)
}

impl Eval<'_> {
    pub(super) fn collection_filter(&mut self, filter: Filter<'_>, value: &Value) -> Option<Value> {
        let Filter { site, subject, name, given } = filter;
        let items = members(value)?;
        let is_plain = given.positional.is_empty() && given.named.is_empty();
        Some(match name {
            "length" | "count" => Value::Int(items.len().try_into().ok()?),
            "list" => Value::list(items),
            "first" => self.force(items.first()?),
            "last" => self.force(items.last()?),
            "dict2items" if is_plain => Value::list(pairs(value)),
            "flatten" if is_plain && value.is_known() => Value::list(
                flattened(&items, i64::MAX)?.into_iter().filter(|item| !matches!(item, Value::Null)).collect(),
            ),
            "unique" | "union" | "difference" | "intersect"
                if value.is_known() && given.positional.iter().all(Value::is_known) =>
            {
                let others = given.positional.first().and_then(members).unwrap_or_default();
                let (other_ids, mut seen): (BTreeSet<u64>, _) =
                    (others.iter().map(Value::id).collect(), BTreeSet::new());
                let is_kept = |item: &Value| {
                    matches!(name, "unique" | "union") || other_ids.contains(&item.id()) == (name == "intersect")
                };
                let all = items.into_iter().chain(others.into_iter().filter(|_| name == "union"));
                Value::list(all.filter(|item| is_kept(item) && seen.insert(item.id())).collect())
            }
            "sort" if is_plain && items.iter().all(|item| item.as_str().is_some()) => {
                let mut items = items;
                items.sort_by_key(|item| item.printed().to_lowercase());
                Value::list(items)
            }
            "join" if given.named.is_empty() => {
                let separator = given.positional.first().map_or_else(|| "".into(), Value::printed);
                let is_small = separator.len() * items.len() < 1 << 16;
                is_small.then(|| Value::text(&items.iter().map(Value::printed).collect::<Vec<_>>().join(&separator)))?
            }
            "combine" if given.named.is_empty() => {
                let mut entries: Vec<(_, Value)> = Vec::new();
                for map in std::iter::once(value).chain(&given.positional) {
                    let Value::Map(map) = map else { return None };
                    for (key, value) in &map.items {
                        match entries.iter_mut().find(|(known, _)| known == key) {
                            Some(entry) => entry.1 = value.clone(),
                            None => entries.push((Rc::clone(key), value.clone())),
                        }
                    }
                }
                Value::map(entries)
            }
            "map" if given.named.len() == 1 => {
                let path = given.named("attribute")?.as_str()?;
                Value::list(items.iter().map(|item| self.attribute(site, subject, item, path)).collect())
            }
            "map" if given.text(0) == Some("extract") && given.positional.len() == 3 => {
                let keys = |item: &Value| [std::slice::from_ref(item), given.positional[2].as_items()].concat();
                Value::list(
                    items
                        .iter()
                        .map(|item| self.descend_keys(site, subject, &given.positional[1], &keys(item)))
                        .collect(),
                )
            }
            "selectattr" | "rejectattr" | "select" | "reject" => self.selection(filter, items)?,
            _ => return None,
        })
    }

    fn selection(&mut self, filter: Filter<'_>, items: Vec<Value>) -> Option<Value> {
        let Filter { site, subject, name, given } = filter;
        let skipped = usize::from(name.ends_with("attr"));
        let test = if given.positional.len() > skipped { given.text(skipped)? } else { "truthy" };
        let rest = CallArguments {
            positional: given.positional.iter().skip(skipped + 1).cloned().collect(),
            named: Vec::new(),
        };
        let mut kept = Some(Vec::new());
        for item in items {
            let mut value =
                if skipped == 1 { self.attribute(site, subject, &item, given.text(0)?) } else { item.clone() };
            if !test.ends_with("defined") && item.shape() == Shape::Text {
                value = self.require(&value);
            }
            let holds = self.without_reporting(|eval| {
                eval.whenever(&value, |eval, value| eval.apply_test(site, test, value, &rest))
            });
            match if name.starts_with("select") { holds } else { !holds } {
                Cond::NEVER => {}
                Cond::ALWAYS => kept.iter_mut().for_each(|kept| kept.push(item.clone())),
                _ => kept = None,
            }
        }
        kept.map(Value::list)
    }

    fn attribute(&mut self, site: &Site, subject: &Expr, item: &Value, path: &str) -> Value {
        let keys: Vec<Value> =
            path.split('.').map(|key| key.parse().map_or_else(|_| Value::text(key), Value::Int)).collect();
        self.descend_keys(site, subject, item, &keys)
    }

    fn descend_keys(&mut self, site: &Site, subject: &Expr, value: &Value, keys: &[Value]) -> Value {
        keys.iter().fold(value.clone(), |value, key| {
            self.each(&value, |eval, value| eval.subscript(site, subject, value, key))
        })
    }
}
