//! A chart repository on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use bringup_tools::Tool;

use crate::harness::Project;

/// Adds these chart folders of the project to what is served.
pub(crate) fn publish(project: &Project, charts: &str) {
    project.tool(Tool::Helm, &format!("package --destination served {charts}")).exits(0);
    project.tool(Tool::Helm, "repo index served").exits(0);
}

/// Serves these chart folders of the project until the process ends, and gives the repository's URL.
pub(crate) fn serve(project: &Project, charts: &str) -> String {
    publish(project, charts);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    // bringup caches a chart by its URL, and a port comes again.
    let unique = project.path("").file_name().unwrap().to_string_lossy().replace('.', "");
    let (url, folder) = (format!("http://{}/{unique}", listener.local_addr().unwrap()), project.path("served"));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
            let file = request.split(' ').nth(1).and_then(|path| path.rsplit('/').next()).unwrap_or_default();
            let (status, body) = std::fs::read(folder.join(file)).map_or((404, Vec::new()), |body| (200, body));
            _ = write!(stream, "HTTP/1.1 {status} -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            _ = stream.write_all(&body);
        }
    });
    url
}
