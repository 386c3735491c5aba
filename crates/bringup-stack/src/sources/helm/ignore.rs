//! `.helmignore`. Helm reads a chart's folder itself, so in doubt a file is kept: the cache's key must cover it.

#[derive(Default)]
pub(super) struct Ignore(Vec<String>);

impl Ignore {
    pub(super) const FILE: &str = ".helmignore";

    pub(super) fn parse(text: &str) -> Self {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let patterns = lines.take_while(|line| !line.starts_with('!')).chain(["templates/.?*"]);
        Self(patterns.map(str::to_owned).collect())
    }

    /// `path` is relative to the chart.
    pub(super) fn covers(&self, path: &str, is_folder: bool) -> bool {
        self.0.iter().filter(|pattern| is_folder || !pattern.ends_with('/')).any(|pattern| {
            let pattern = pattern.trim_end_matches('/');
            let subject = if pattern.contains('/') { path } else { path.rsplit('/').next().unwrap_or(path) };
            matches(pattern.trim_start_matches('/').as_bytes(), subject.as_bytes())
        })
    }
}

/// `*` and `?` stand for anything but a slash.
fn matches(pattern: &[u8], text: &[u8]) -> bool {
    // Whether the pattern so far can end before each byte of the text.
    let mut reached: Vec<bool> = (0..=text.len()).map(|at| at == 0).collect();
    for &symbol in pattern {
        let before = std::mem::take(&mut reached);
        reached.push(symbol == b'*' && before[0]);
        for (at, &byte) in text.iter().enumerate() {
            reached.push(match symbol {
                b'*' => before[at + 1] || reached[at] && byte != b'/',
                b'?' => before[at] && byte != b'/',
                _ => before[at] && byte == symbol,
            });
        }
    }
    reached[text.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_names_paths_and_folders() {
        let ignore = Ignore::parse("# notes\n*.bak\n.git/\n/top\nci/*.yaml\n");
        let ignored = ["a/b.bak", "top", "ci/x.yaml", "templates/.swap"];
        let kept = ["a.bakery", ".git", "a/top", "ci/deep/x.yaml"];
        assert!(ignored.iter().all(|path| ignore.covers(path, false)) && ignore.covers(".git", true));
        assert!(!kept.iter().any(|path| ignore.covers(path, false)));
    }
}
