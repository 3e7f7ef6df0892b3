//! Neighbouring elements, read with no loop, share their pointers and have short checks.

use std::collections::HashSet;

use codegen_tests::{kernel_body, project};

use crate::Device;
use crate::evaluate::{Input, element};

const WIDTH: i64 = 10;
const AROUND: [(i64, i64); 6] = [(-1, -1), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 1)];

/// Its reads are on lines 2 to 7.
fn kernel(number: &str) -> String {
    let read = |(dy, dx): (i64, i64)| {
        let [y, x] = [("y", dy), ("x", dx)]
            .map(|(name, by)| format!("({name} {} {})", if by < 0 { '-' } else { '+' }, by.abs()));
        format!("sum = sum * 31 + a[({y} * n + {x}) as usize];\n")
    };
    format!(
        "#[cuda_std::kernel] pub unsafe fn k(a: &[u32], _: &[u32], x: i64, y: i64, n: i64, _: i64, out: *mut u32) {{ \
         let (x, y, n, mut sum) = (x as {number}, y as {number}, n as {number}, 0_u32);\n{} *out = sum; }}",
        AROUND.map(read).concat()
    )
}

/// The PTX of a kernel that has ended or panicked rightly at every place in and around an image.
fn checked_ptx(number: &str) -> String {
    let ptx = project!(&format!("stencil {number}"), kernel(number)).ptx(&["lines"]);
    let mut device = Device::load(&ptx);
    for (x, y) in (-2..WIDTH + 2).flat_map(|x| (-1..6).map(move |y| (x, y))) {
        let length = 4 * WIDTH as usize;
        let right = (2_u32..)
            .zip(AROUND)
            .try_fold(0_u32, |sum, (line, (dy, dx))| {
                let index = ((y + dy) * WIDTH + x + dx) as usize;
                let value = (index < length).then(|| element(index)).ok_or(line)?;
                Ok(sum.wrapping_mul(31).wrapping_add(value))
            });
        let input = Input {
            length,
            b: Vec::new(),
            parameters: [x, y, WIDTH, 0],
        };
        let ([sum, _], report) = device.run("k", &input);
        let panic_line = report
            .findings
            .first()
            .map(|one| one.source.as_ref().unwrap().line);
        assert_eq!(panic_line.map_or(Ok(sum), Err), right, "at {x}, {y}");
    }
    ptx
}

#[test]
fn a_row_of_a_buffer_is_reached_from_one_pointer() {
    let ptx = checked_ptx("usize");
    let loads = kernel_body(&ptx, "k")
        .lines()
        .filter(|line| line.contains("ld.global"));
    let pointers: HashSet<_> = loads
        .map(|line| line.split(['[', '+', ']']).nth(1))
        .collect();
    assert_eq!(pointers.len(), 3, "{ptx}");
}

#[test]
fn signed_indices_are_checked_in_32_bits() {
    let ptx = checked_ptx("i32");
    let is_narrow = |line: &&str| line.contains("setp.") && line.contains(".u32");
    assert_eq!(
        kernel_body(&ptx, "k").lines().filter(is_narrow).count(),
        AROUND.len(),
        "{ptx}"
    );
}
