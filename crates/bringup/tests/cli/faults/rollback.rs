//! A rollback that is killed at each of its writes.

use std::process::{Command, Stdio};
use std::sync::mpsc;

use super::proxy::{PlainApi, Proxy};
use crate::harness::Project;
use crate::rollback::{helm_history, live_version, sandbox_with_a_missing_image, write_version};

#[tokio::test]
async fn a_killed_rollback_is_finished_by_the_same_command() {
    let sandbox = sandbox_with_a_missing_image().await;
    let (project, api) = (Project::on(&sandbox), PlainApi::of(&sandbox));
    let proxy = Proxy::start(&api);
    project.file("proxied", &proxy.kubeconfig);
    write_version(&project, "killed", "1");
    project.run("apply").exits(0);
    let good = live_version(&sandbox, "killed").await;
    write_version(&project, "killed", "2");

    for fatal in 1.. {
        project.run("apply -y").exits(0);
        let (tell, told) = mpsc::channel::<u32>();
        let mut writes = 0;
        proxy.set_rule(move |request| {
            let is_write = !request.starts_with("GET") && !request.contains("dryRun") && !request.contains("reviews");
            writes += u32::from(is_write);
            // The write itself still reaches the server.
            if is_write && writes == fatal {
                Command::new("sh").args(["-c", &format!("kill -9 {}", told.recv().unwrap())]).status().unwrap();
            }
            None
        });
        let mut child = project.command("rollback -y --kubeconfig proxied").stderr(Stdio::null()).spawn().unwrap();
        tell.send(child.id()).unwrap();
        let code = child.wait().unwrap().code();
        project.run("rollback -y").exits(0);
        assert_eq!(live_version(&sandbox, "killed").await, good, "after write {fatal}");
        let helms = helm_history(&project, "killed");
        let deployed: Vec<_> = helms.iter().filter(|it| it.starts_with("deployed: Rollback to")).collect();
        assert!(deployed == [helms.last().unwrap()] && helms.iter().all(|it| !it.starts_with("pending")), "{helms:?}");
        if code.is_some() {
            assert!(code == Some(0) && fatal > 12, "it exited with {code:?} before write {fatal}");
            break;
        }
    }
}
