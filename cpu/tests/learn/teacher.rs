//! A teacher's own lessons, and grading.

use std::fs;

use course::Catalogue;
use mock_libcuda::Mock;
use serde_json::Value;

use crate::{Course, edited, exits, lesson};

const GUARDS: &str = include_str!("../../../lessons/02-guards/lesson.toml");

/// Writes `mine/40-triple`, which is lesson 2 with a factor of 3, and returns its solution.
fn add_triple(course: &Course, manifest: &str) -> String {
    let model = lesson("guards");
    let triple = |text: &str| edited(text, "= 2 * values[i];", "= 3 * values[i];");
    for (file, text) in [
        ("lesson.toml", manifest),
        ("explanation.md", "# Triple\n"),
        ("exercise.rs", &model.exercise),
        ("solution.rs", &triple(&model.solution)),
        ("wasteful.rs", &triple(model.wasteful.as_ref().unwrap())),
    ] {
        course.write(&format!("mine/40-triple/{file}"), text);
    }
    triple(&model.solution)
}

#[test]
fn a_teacher_adds_a_lesson_as_data() {
    let course = Course::new();
    // The solution is judged like any other answer, and this lesson still wants doubles.
    add_triple(&course, GUARDS);
    let said = course.run(&["verify", "--lessons", "mine"], 1);
    assert!(said.contains("40-triple/solution.rs has to pass"), "{said}");

    let manifest = edited(GUARDS, "2 * values[i]", "3 * values[i]");
    let solution = add_triple(&course, &manifest);
    course.run(&["init", "--no-build", "--lessons", "mine"], 0);
    course.write("exercises/40-triple.rs", &solution);
    course.run(&["check", "triple"], 0);

    // The teacher's copy counts, and not the one in the learner's folder.
    for (right, typo) in [
        ("values[i]", "valeus[i]"),
        ("storing_warps", "storing_wraps"),
    ] {
        add_triple(&course, &edited(&manifest, right, typo));
        let said = course.run(&["check", "triple", "--lessons", "mine"], 2);
        let (complaint, real_names) = said.split_once("there are: ").unwrap();
        assert!(complaint.contains(typo), "{said}");
        assert!(real_names.contains(right.trim_end_matches("[i]")), "{said}");
    }
}

#[test]
fn a_lesson_with_a_rust_function_is_handed_out_without_its_solution() {
    let course = Course::empty();
    let manifest = edited(GUARDS, "expect = \"2 * values[i]\"", "output = true");
    let solution = add_triple(&course, &manifest);
    let reference = "pub fn reference(values: &[i32], out: &mut [i32]) {
        (0..out.len()).for_each(|i| out[i] = 3 * values[i]);
    }";
    course.write("mine/40-triple/reference.rs", reference);
    let hand_out = [
        "init",
        ".",
        "--no-build",
        "--lessons",
        "mine",
        "--no-solutions",
    ];
    course.run(&hand_out, 0);
    let files = fs::read_dir(course.path("lessons/40-triple")).unwrap();
    let mut files: Vec<_> = files.map(|file| file.unwrap().file_name()).collect();
    files.sort();
    assert_eq!(
        files,
        [
            "exercise.rs",
            "explanation.md",
            "lesson.toml",
            "reference.rs"
        ]
    );
    assert!(
        course
            .run(&["solution", "40"], 2)
            .contains("without its solution")
    );
    assert!(
        course
            .read("exercises/40-triple.md")
            .contains("warps that store a result: at least")
    );
    course.write("exercises/40-triple.rs", &solution);
    course.run(&["check", "40"], 0);

    // A reference that is broken is never the learner's fault.
    for (broken, cause) in [
        ("3.0 * values[i]", "does not compile"),
        ("values[i + 1]", "panicked"),
    ] {
        let reference = edited(reference, "3 * values[i]", broken);
        course.write("lessons/40-triple/reference.rs", &reference);
        let said = course.run(&["check", "40"], 2);
        assert!(
            said.contains("reference.rs") && said.contains(cause),
            "{said}"
        );
    }
    course.write("lessons/40-triple/solution.rs", &solution);
    assert!(course.run(&hand_out, 2).contains("would be handed out"));
}

#[test]
fn saved_times_reach_the_page() {
    let (course, mock) = (Course::empty(), Mock::new());
    let manifest = edited(GUARDS, "2 * values[i]", "3 * values[i]");
    add_triple(&course, &edited(&manifest, "4_194_304", "64"));
    let page = || course.run(&["explain", "40", "--lessons", "mine"], 0);
    assert!(!page().contains("On a card"));
    let mut time = course.command(&["time", "--lessons", "mine", "--save", "mine"]);
    let said = exits(time.envs(mock.env()).env("GPULAB_DEVICE", "auto"), 0);
    assert!(said.contains("wasteful.rs 1000.0 µs"), "{said}");
    assert!(
        page().contains("Measured on Mock GPU, with n = 64: the slower version took 1000.0 µs")
    );
}

#[test]
fn packed_lessons_are_timed_where_there_is_no_rust() {
    let (course, mock) = (Course::empty(), Mock::new());
    let manifest = edited(GUARDS, "2 * values[i]", "3 * values[i]");
    add_triple(&course, &edited(&manifest, "4_194_304", "64"));
    let time = |folder, exit| {
        let mut time = course.command(&[
            "time",
            "--lessons",
            "mine",
            "--save",
            "mine",
            "--prebuilt",
            folder,
        ]);
        exits(
            time.envs(mock.env())
                .env("GPULAB_DEVICE", "auto")
                .env("PATH", ""),
            exit,
        )
    };
    assert!(time("packed", 2).contains("is not from `gpulab learn time --pack`"));
    course.run(&["time", "--lessons", "mine", "--pack", "packed"], 0);
    assert!(time("packed", 0).contains("wasteful.rs 1000.0 µs"));

    // With no slower version, the solution is timed alone.
    let (unbudgeted, _) = manifest.split_once("[[budget]]").unwrap();
    add_triple(&course, &edited(unbudgeted, "4_194_304", "64"));
    std::fs::remove_file(course.path("mine/40-triple/wasteful.rs")).unwrap();
    course.run(&["time", "--lessons", "mine", "--pack", "packed"], 0);
    time("packed", 0);
    let page = course.run(&["explain", "40", "--lessons", "mine"], 0);
    assert!(
        page.contains("the solution took 1000.0 µs. There is no slower"),
        "{page}"
    );
}

#[test]
fn a_card_that_lacks_a_lessons_architecture_is_given_no_launch() {
    let course = Course::empty();
    let manifest = edited(GUARDS, "2 * values[i]", "3 * values[i]");
    let manifest = edited(&manifest, "4_194_304", "64");
    // The mock is an sm_86.
    for (arch, exit, words) in [
        (
            "sm_90",
            2,
            "not timed: it needs a card that runs sm_90, and Mock GPU is sm_86",
        ),
        ("sm_80", 0, "solution.rs 1000.0 µs"),
    ] {
        let header = format!("version = 3\narch = \"{arch}\"");
        add_triple(&course, &edited(&manifest, "version = 2", &header));
        let (mut time, mock) = (course.command(&["time", "--lessons", "mine"]), Mock::new());
        let said = exits(time.envs(mock.env()).env("GPULAB_DEVICE", "auto"), exit);
        assert!(said.contains(words), "{said}");
        assert_eq!(mock.was_called("cuLaunchKernel"), exit == 0);
    }
}

#[test]
fn a_folder_of_submissions_becomes_one_table() {
    let (course, first, second) = (Course::empty(), lesson("1"), lesson("2"));
    for (folder, lesson, text) in [
        ("=1+1", &first, &first.solution),
        ("=1+1", &second, &second.exercise),
        ("007/gpulab-course", &first, &first.solution),
        ("x, \"y\"", &first, &"fn broken(".to_owned()),
    ] {
        course.write(&format!("in/{folder}/{}", lesson.file()), text);
    }
    course.write("in/=1+1/lessons/02-guards/lesson.toml", "no lesson");
    course.write("in/nothing/notes.txt", "");
    let grade = [
        "grade", "in", "--only", "2,1", "--seed", "5", "--csv", "out.csv",
    ];
    course.run(&grade, 0);
    let table = r#""submission","passed","total","seed","01-thread-index","02-guards"
"'007",1,2,5,"passed","missing"
"'=1+1",1,2,5,"passed","findings"
"nothing",0,2,5,"missing","missing"
"x, ""y""",0,2,5,"compile-error","missing"
"#;
    assert_eq!(course.read("out.csv"), table);
    assert!(!course.path("in/=1+1/progress.json").exists());

    exits(course.command(&grade).env("TMPDIR", "/no/such/folder"), 2);
    let row = r#""'007","could-not-check",2,5,"could-not-check","missing""#;
    assert!(course.read("out.csv").contains(row));
    assert!(
        course
            .run(&["grade", "in/=1+1"], 2)
            .contains("is one course")
    );
}

#[test]
fn only_a_teacher_can_replace_a_lesson_and_only_a_later_one() {
    let course = Course::new();
    add_triple(&course, GUARDS);
    fs::rename(
        course.path("mine/40-triple"),
        course.path("mine/22-histogram"),
    )
    .unwrap();
    let page = course.run(&["explain", "22", "--lessons", "mine"], 0);
    assert!(page.starts_with("# Triple"), "{page}");
    fs::rename(course.path("mine"), course.path("lessons")).unwrap();
    assert!(course.run(&["check", "22"], 2).contains("--lessons"));
    fs::rename(
        course.path("lessons/22-histogram"),
        course.path("lessons/07-race"),
    )
    .unwrap();
    let said = course.run(&["check", "7", "--lessons", "lessons"], 2);
    assert!(said.contains("give yours another name"), "{said}");
}

#[test]
fn grading_trusts_no_record_and_each_failure_stands_alone() {
    let course = Course::new();
    for lesson in Catalogue::built_in().unwrap().lessons() {
        fs::remove_file(course.path(&lesson.file())).unwrap();
    }
    let [first, second, third, fourth] = ["1", "2", "3", "4"].map(lesson);
    course.save(&first, "fn broken(");
    course.save(&second, &edited(&second.solution, "if i <", "while i <"));
    course.save(
        &third,
        &format!("\u{feff}{}", third.solution.replace('\n', "\r\n")),
    );
    course.save(&fourth, &fourth.exercise);
    let claim = |progress: &mut course::Progress| progress.record(&fourth, &fourth.exercise, true);
    course::Progress::update(&course::Folder::open(course.0.path()).unwrap(), claim).unwrap();
    assert!(course.run(&["list"], 0).contains("done     04-coalescing"));

    let report: Value =
        serde_json::from_str(&course.run(&["check", "--all", "--json"], 1)).unwrap();
    let entries = report["exercises"].as_array().unwrap();
    let statuses: Vec<_> = entries.iter().map(|entry| &entry["status"]).collect();
    assert_eq!(
        statuses[..5],
        [
            "compile-error",
            "findings",
            "passed",
            "over-budget",
            "missing"
        ]
    );
    assert_eq!(
        (&report["passed"], &report["total"]),
        (&1.into(), &entries.len().into())
    );
    let list = course.run(&["list"], 0);
    assert!(
        list.contains("done     03-grid-stride") && list.contains("1 of "),
        "{list}"
    );
}
