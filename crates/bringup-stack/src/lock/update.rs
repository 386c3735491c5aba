//! Works out a stack's lock file, for all of its environments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use bringup_tools::Tools;

use super::{FILE, Lock, Pin, Policy, Request, format};
use crate::error::suggest;
use crate::rules::invalid_option::INVALID_OPTION;
use crate::sources::detect::detect;
use crate::{Inputs, LoadError, Loader, Secrecy, declared_environments};

pub struct Relock {
    pub path: PathBuf,
    pub text: String,
    pub is_new: bool,
    pub charts: usize,
    pub moves: Vec<Move>,
}

/// A chart whose entry changes. Each side has a version and a digest.
pub struct Move {
    pub chart: String,
    pub before: Option<(String, String)>,
    pub after: Option<(String, String)>,
}

/// Fetches all that the stack asks for in any environment, or in the one of `inputs`.
pub(crate) fn fetch_all(inputs: &Inputs, tools: &Tools, policy: Policy) -> Result<(Arc<Lock>, Vec<Loader>), LoadError> {
    let Some(stack_file) = detect(inputs)?.stack_file else {
        let finding = INVALID_OPTION.error("this command needs a stack file");
        return Err(LoadError::option(finding.help("write one, perhaps with `bringup init --from`")));
    };
    let lock = Arc::new(Lock::beside(Some(&stack_file), policy)?);
    let open = |environment| {
        let inputs = Inputs { environment, secrecy: Secrecy::IfAvailable, ..inputs.clone() };
        Loader::open_with(&inputs, tools, Some(Arc::clone(&lock)))
    };
    let declared = if inputs.environment.is_some() { Vec::new() } else { declared_environments(inputs)? };
    // A stack with environments need not be whole without one.
    let plain = Some(open(inputs.environment.clone())).filter(|it| it.is_ok() || declared.is_empty());
    let loaders = plain.into_iter().chain(declared.into_iter().map(|name| open(Some(name))));
    let loaders = loaders.collect::<Result<Vec<_>, _>>()?;
    loaders.iter().try_for_each(Loader::fetch)?;
    Ok((lock, loaders))
}

/// `update` has the charts to resolve anew, or none for all of them.
pub fn relock(inputs: &Inputs, tools: &Tools, update: Option<&[String]>) -> Result<Relock, LoadError> {
    let (lock, _) = fetch_all(inputs, tools, Policy::Write { update: update.map(<[_]>::to_vec) })?;
    let used = lock.used().pins.clone();
    let names: BTreeSet<&str> = used.keys().map(Request::name).collect();
    if let Some(unknown) = update.into_iter().flatten().find(|name| !names.contains(name.as_str())) {
        let finding = INVALID_OPTION.error(format!("the stack fetches no chart `{unknown}`"));
        return Err(LoadError::option(suggest(finding, unknown, names)));
    }
    let mut all: BTreeMap<_, _> =
        lock.pins.iter().flatten().map(|(key, pin)| (key.clone(), pin.value.clone())).collect();
    let before = all.extract_if(.., |(file, _), _| *file == lock.stack_file).map(|((_, it), pin)| (it, pin)).collect();
    all.extend(used.iter().map(|(request, pin)| ((lock.stack_file.clone(), request.clone()), pin.clone())));
    Ok(Relock {
        path: lock.folder.clone().unwrap_or_default().join(FILE),
        text: format::write(all.iter().map(|((file, request), pin)| (file.as_str(), request, pin))),
        is_new: lock.pins.is_none(),
        charts: used.len(),
        moves: moves(before, used),
    })
}

/// A chart that the stack asks for in another version is one move, and not two.
fn moves(mut before: BTreeMap<Request, Pin>, mut after: BTreeMap<Request, Pin>) -> Vec<Move> {
    after.retain(|request, pin| before.get(request) != Some(pin) || before.remove(request).is_none());
    let side = |pin: Pin| match pin.commit {
        Some(commit) => (format!("{} at {commit:.12}", pin.version), pin.digest),
        None => (pin.version, pin.digest),
    };
    let mut moves = Vec::new();
    for (request, pin) in after {
        let earlier = before.keys().filter(|it| it.chart == request.chart).max_by_key(|it| **it == request).cloned();
        let earlier = earlier.and_then(|it| before.remove(&it));
        moves.push(Move { chart: request.name().to_owned(), before: earlier.map(side), after: Some(side(pin)) });
    }
    let gone = before.into_iter();
    moves.extend(gone.map(|(it, pin)| Move { chart: it.name().to_owned(), before: Some(side(pin)), after: None }));
    moves
}
