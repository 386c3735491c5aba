use serde_json::json;

use super::*;

/// Each word is a revision: a letter for each component's content, in capitals unless it became ready, and then `!` for
/// a failure, `?` for an interruption, or the number that it rolled back to.
fn history(words: &str) -> History {
    let revision = |(word, number): (&str, u32)| {
        let entry = |(letter, name): (char, &str)| {
            let part = Part { secrets: Vec::new(), digest: letter.to_ascii_lowercase().to_string() };
            (name.to_owned(), Entry { ready: letter.is_lowercase(), chart: None, content: Some(part) })
        };
        let status =
            [('!', Status::Failed), ('?', Status::Unfinished)].into_iter().find(|(mark, _)| word.contains(*mark));
        Revision {
            number,
            status: status.map_or(Status::Succeeded, |(_, status)| status),
            restores: word.chars().find_map(|c| c.to_digit(10)),
            components: word.chars().filter(|c| c.is_alphabetic()).zip(["one", "two"]).map(entry).collect(),
            ..Revision::default()
        }
    };
    let name = InventoryName::all_for("a").next().unwrap();
    History { name, namespace: "state".to_owned(), revisions: words.split(' ').zip(1..).map(revision).collect() }
}

#[test]
fn a_plain_rollback_goes_to_the_last_good_revision_that_differs() {
    for (words, only, expected) in [
        ("aa ba", "", Some(1)),
        ("aa ba Ca!", "", Some(2)),
        ("aa ba Ca? Da!", "", Some(2)),
        ("aa ba Ca! ba", "", Some(1)),
        ("aa ba aa1", "", Some(1)),
        ("aa ba Aa1?", "", Some(1)),
        ("aa ba bb", "one", Some(1)),
        ("aa Ba! Bb", "two", Some(2)),
        ("aa Ba! Bb", "", Some(1)),
        ("aa aa", "", None),
        ("Aa!", "", None),
    ] {
        let only: Vec<_> = only.split_terminator(',').map(str::to_owned).collect();
        assert_eq!(history(words).target(Aim::Previous, &only).ok().map(|it| it.number), expected, "{words}");
    }
}

#[test]
fn failures_never_push_the_last_good_revision_out() {
    let mut history = history(&format!("aa ba{}", " Ca!".repeat(12)));
    assert_eq!(history.forget_old().iter().map(|it| it.number).collect::<Vec<_>>(), [1, 3, 4]);
    assert_eq!(history.target(Aim::Previous, &[]).unwrap().number, 2);
}

#[test]
fn a_newer_version_and_damage_are_told_apart() {
    let history = history("aa");
    let read = |change: fn(&mut serde_json::Value)| {
        let mut stored = history.encode(&history.revisions[0]);
        change(&mut stored);
        History::decode(&history.name, "state", &[stored]).map(|it| it.revisions).map_err(|fault| fault.message)
    };
    assert_eq!(read(|_| {}), Ok(history.revisions.clone()));
    assert_eq!(read(|it| it["metadata"]["name"] = json!("backup")), Ok(Vec::new()));
    assert!(
        read(|it| it["metadata"]["annotations"]["bringup/format"] = json!("2")).unwrap_err().contains("of version 2")
    );
    assert!(read(|it| it["data"]["json.gz"] = json!("AAAA")).unwrap_err().contains("damaged"));
}
