//! The timing of kernel exercises, on a machine that has a card and no Rust toolchain.

use std::path::PathBuf;
use std::{env, fs};

use course::Catalogue;

/// `GPULAB_LESSON_PTX` names a folder with `NAME.ptx`, a clean answer, and `NAME.solution.ptx`.
#[test]
#[ignore = "needs a GPU, and the lessons' PTX"]
fn real_gpu_times_each_answer_beside_its_solution() {
    let folder = PathBuf::from(env::var_os("GPULAB_LESSON_PTX").expect("a folder of PTX"));
    let catalogue = Catalogue::built_in().unwrap();
    for lesson in catalogue.lessons().iter().filter(|it| !it.is_host()) {
        let read = |ending| fs::read_to_string(folder.join(format!("{}.{ending}", lesson.name)));
        let (answer, solution) = (read("ptx").unwrap(), read("solution.ptx").unwrap());
        // SAFETY: both are builds of the lesson's own files, which the emulator found clean.
        let timing = unsafe { course::time_kernels(lesson, &answer, &solution) }.unwrap();
        println!("{}: {timing}", lesson.name);
        assert!(timing.microseconds > 0.0 && timing.solution_microseconds > 0.0);
    }
}
