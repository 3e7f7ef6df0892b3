//! Opens a page in Chromium, with no network, and asks it a question.

use std::process::Command;

use serde_json::Value;

use crate::Desk;

/// The value of a JavaScript function body, run once `page` has drawn itself. It fails the test if
/// the page threw an error.
pub fn ask(desk: &Desk, page: &str, body: &str) -> Value {
    let page = String::from_utf8(desk.read(page)).unwrap();
    let watch = "<body><script>var errors = []; onerror = (error) => errors.push(error);</script>";
    let question = format!(
        "<script>
        const all = (selector) => [...document.querySelectorAll(selector)];
        const answer = (() => {{ {body} }})();
        const text = JSON.stringify({{ answer, errors }});
        document.documentElement.replaceChildren(text.replace(/[<>&]/g, (c) => '\\\\u00' + c.charCodeAt(0).toString(16)));
        </script></body>"
    );
    desk.write(
        "asked.html",
        page.replacen("<body>", watch, 1)
            .replacen("</body>", &question, 1),
    );

    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    // SAFETY: it only reads the process's user id.
    if unsafe { libc::geteuid() } == 0 {
        chromium.arg("--no-sandbox");
    }
    let output = chromium
        .args([
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
        ])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"])
        .arg(format!(
            "--user-data-dir={}",
            desk.path().join("profile").display()
        ))
        .arg(desk.path().join("asked.html"))
        .output()
        .expect("chromium is on the PATH, or CHROMIUM names it");
    let dump = String::from_utf8_lossy(&output.stdout);
    let text = dump
        .split(['<', '>'])
        .find(|text| text.starts_with("{\"answer\""));
    let mut reply: Value = serde_json::from_str(text.unwrap_or_else(|| panic!("{dump}"))).unwrap();
    assert_eq!(reply["errors"], serde_json::json!([]));
    reply["answer"].take()
}
