//! The HTML pages, as a browser shows them.

use assert_cmd::Command;
use serde_json::json;

use crate::browser::ask;
use crate::{Desk, assert_has, stderr, stdout};

const HOSTILE: &str = "</script><img src=x onerror=alert(1)><!-- {json} &amp;";

/// A page whose source file has markup in its name and in its text.
fn hostile_page() -> Desk {
    let desk = Desk::new();
    desk.write("<b>.rs", format!("first\n{HOSTILE}\n"));
    let ptx = include_str!("kernels.ptx").replace("    ld.global.f32", ".loc 1 2 1\nld.global.f32");
    desk.write("kernels.ptx", ptx + ".file 1 \"<b>.rs\"\n");
    desk.run(
        1,
        "inspect kernels.ptx scale --grid 1 --block 4 --arg f32[3] f32:2 --html page.html",
    );
    desk
}

#[test]
fn a_page_holds_no_markup_of_the_users_and_no_links() {
    let page = String::from_utf8(hostile_page().read("page.html")).unwrap();
    assert_has(&page, &["onerror=alert(1)", "default-src 'none'"]);
    for absent in ["<img", "<b>", "<!--", "href=", "innerHTML"] {
        assert!(!page.contains(absent), "{absent}");
    }
}

#[test]
fn a_line_table_cannot_put_other_files_on_the_page() {
    let desk = Desk::new();
    desk.write("notes.txt", "private words");
    let ptx = include_str!("kernels.ptx").replace("    ld.global.f32", ".loc 1 1 1\nld.global.f32");
    desk.write("kernels.ptx", ptx + ".file 1 \"notes.txt\"\n");
    let run = desk.run(
        1,
        "inspect kernels.ptx scale --grid 1 --block 4 --arg f32[3] f32:2 --html page.html",
    );
    let shown = stdout(&run) + &String::from_utf8(desk.read("page.html")).unwrap();
    assert_has(
        &shown,
        &["compiled from notes.txt:1:1", "ld.global.f32 %value"],
    );
    assert!(!shown.contains("private words"));
}

#[test]
#[ignore = "needs Chromium"]
fn names_and_source_stay_text() {
    let question = "return [all('img').length, all('.listing h2')[0].textContent,
        all('.row.has-bug code')[0].textContent, all('.note.bug strong')[0].textContent]";
    let answer = ask(&hostile_page(), "page.html", question);
    assert_eq!(answer, json!([0, "<b>.rs", HOSTILE, "out-of-bounds: "]));
}

#[test]
#[ignore = "needs Chromium"]
fn choosing_a_line_draws_its_lanes_and_its_ptx() {
    let desk = Desk::new();
    desk.run(0, "inspect kernels.ptx look_up --grid 1 --block 32 --shared 4096 --arg u32[32] u32:8 --html page.html");
    let question = "
        const look = (text) => {
            all('button.row').find((row) => row.textContent.includes(text)).click();
            const counts = ['.lane', '.bank', '.bank.waste', '.unit'].map((part) => all(part).length);
            return [...counts, all('.verdict')[0].textContent, all('.ptx .shown code')[0].textContent.split(' ')[0]];
        };
        const seen = [look('st.global'), look('ld.const'), look('st.shared')];
        document.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowDown' }));
        return [...seen, all('[aria-current] code')[0].textContent.trim()];";
    assert_eq!(
        ask(&desk, "page.html", question),
        json!([
            [32, 0, 0, 4, "4 sectors", "st.global.u32"],
            [32, 0, 0, 32, "32 requests", "ld.const.u32"],
            [32, 32, 4, 0, "8 wavefronts", "st.shared.u32"],
            "ld.shared.u32 %value, [%at];",
        ])
    );
}

fn demo(desk: &Desk, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_unified_demo"));
    command
        .args(words.split(' '))
        .current_dir(desk.path())
        .env_remove("GPULAB_MANAGED");
    command
}

#[test]
fn drawing_the_pages_changes_no_count_and_uses_no_real_gpu() {
    let (desk, card) = (Desk::new(), mock_libcuda::Mock::new());
    for elements in [0, 1, 5000] {
        let words = format!("--elements {elements} --json");
        let plain = demo(&desk, &format!("{words} --device emulated"))
            .assert()
            .success();
        let drawn = demo(&desk, &format!("{words} --html page.html"))
            .envs(card.env())
            .assert()
            .success();
        assert_eq!(stdout(&plain), stdout(&drawn));
    }
    assert_eq!(card.calls(), [""; 0]);
    let refused = demo(&desk, "--device gpu --html other.html")
        .envs(card.env())
        .assert()
        .code(2);
    assert_has(&stderr(&refused), &["needs the emulated device"]);
}

#[test]
#[ignore = "needs Chromium"]
fn each_step_shows_where_the_pages_are() {
    let desk = Desk::new();
    demo(&desk, "--elements 2^19 --html page.html")
        .assert()
        .success();
    // For each step and buffer: H if the host holds pages, G if the GPU does, and * if some moved.
    let question = "
        const press = (name) => all('nav button').find((button) => button.textContent === name).click();
        const marks = { '.host .held': 'H', '.gpu .held': 'G', '.move': '*' };
        const state = (svg) => Object.keys(marks).map((part) => svg.querySelector(part) ? marks[part] : '').join('');
        const look = (memory) => {
            press(memory);
            return all('.step:not(.heading)').map((step) => [...step.querySelectorAll('svg')].map(state).join(' '));
        };
        press('lookup');
        return ['pinned', 'zero-copy', 'managed', 'prefetched', 'advised'].map(look);";
    assert_eq!(
        ask(&desk, "page.html", question),
        json!([
            ["HG HG", "HG* HG", "HG HG", "HG HG*", "HG HG"],
            ["H H", "H H", "H H"],
            ["H H", "G* G*", "G H*"],
            ["H H", "G* G*", "G G", "G H*", "G H"],
            ["H H", "HG* G*", "HG G", "HG H*", "HG H"],
        ])
    );
}
