//! The manual's code is real code, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = docs
        .chain([Path::new(ROOT).join("README.md")])
        .filter(|path| path.extension() == Some("md".as_ref()));
    pages
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// A block of Rust or C++ follows a line `<!-- from: FILE -->`, and its lines stand in that file in order.
#[test]
fn code_is_taken_from_files_that_are_compiled() {
    let mut blocks = 0;
    for (page, text) in pages() {
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        for start in (1..lines.len()).filter(|&n| {
            ["```rust", "```cpp", "```cuda"]
                .iter()
                .any(|fence| lines[n].starts_with(fence))
        }) {
            let place = format!("{}:{start}", page.display());
            let file = lines[start - 1]
                .strip_prefix("<!-- from: ")
                .and_then(|rest| rest.strip_suffix(" -->"));
            let source =
                fs::read_to_string(Path::new(ROOT).join(file.expect(&place))).expect(&place);
            let mut source = source
                .lines()
                .map(|line| line.trim().trim_start_matches("//! ").trim());
            for line in lines[start + 1..]
                .iter()
                .take_while(|line| **line != "```")
                .filter(|line| !line.is_empty())
            {
                assert!(
                    source.any(|found| found == *line),
                    "{place}: `{line}` is not in {file:?}"
                );
            }
            blocks += 1;
        }
    }
    assert!(blocks > 10);
}

#[test]
fn links_lead_to_files_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    for (page, text) in pages() {
        let targets = text
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(
                page.parent().unwrap().join(target).exists(),
                "{}: {target}",
                page.display()
            );
        }
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(
            name == "README.md" || readme.contains(&format!("(docs/{name})")),
            "{name}"
        );
    }
}
