//! Reads what ansible-playbook's default callback prints.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

#[derive(Default)]
pub(super) struct Transcript {
    task: String,
    /// `file:line`, which is printed just before a failure.
    place: Option<String>,
    /// The last on each host.
    pub(super) failures: BTreeMap<String, TaskFailure>,
    /// What `set_stats` was given.
    pub(super) stats: Map<String, Value>,
    section: Section,
}

pub(super) struct TaskFailure {
    pub(super) task: String,
    pub(super) place: Option<String>,
    pub(super) is_unreachable: bool,
    pub(super) result: Value,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Section {
    #[default]
    Tasks,
    Recap,
    Stats,
}

impl Transcript {
    /// Gives the name of the task that this line starts, if it does.
    pub(super) fn read(&mut self, line: &str) -> Option<&str> {
        let banner = line.trim_end_matches(['*', ' ']);
        if let Some(task) =
            ["TASK [", "RUNNING HANDLER ["].iter().find_map(|it| banner.strip_prefix(it)?.strip_suffix(']'))
        {
            (self.task, self.place) = (task.to_owned(), None);
            return Some(&self.task);
        }
        match (banner, self.section) {
            ("PLAY RECAP", _) => self.section = Section::Recap,
            ("CUSTOM STATS:", _) => self.section = Section::Stats,
            (_, Section::Tasks) => self.read_result(line),
            // A failure that was ignored or rescued isn't counted here.
            (_, Section::Recap) if line.contains(" unreachable=0 ") && line.contains(" failed=0 ") => {
                self.failures.remove(line.split(' ').next()?);
            }
            (_, Section::Recap) => {}
            (_, Section::Stats) => {
                self.stats.extend(serde_json::from_str::<Map<_, _>>(line.strip_prefix("\tRUN: ")?).ok()?);
            }
        }
        None
    }

    fn read_result(&mut self, line: &str) {
        if let Some(place) = line.strip_prefix("task path: ") {
            self.place = Some(place.to_owned());
        }
        let Some((host, rest)) = ["fatal: [", "failed: ["].iter().find_map(|it| line.strip_prefix(it)?.split_once(']'))
        else {
            return;
        };
        let results = rest.match_indices("=> {").map(|(at, _)| serde_json::from_str(&rest[at + "=> ".len()..]));
        let failure = TaskFailure {
            task: self.task.clone(),
            place: self.place.clone(),
            is_unreachable: rest.starts_with(": UNREACHABLE!"),
            result: results.flatten().next().unwrap_or_default(),
        };
        self.failures.insert(host.split(" -> ").next().unwrap_or(host).to_owned(), failure);
    }
}
