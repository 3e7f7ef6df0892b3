//! What the PTX says: parameters, statics, barriers, lines, and each of the builder's options.

use std::fs;

use codegen_tests::project;

const ARITHMETIC: &str = r#"
use cuda_std::{GpuFloat, kernel};
#[kernel]
pub unsafe fn arithmetic(x: &[f32; 6], out: *mut [f32; 4]) {
    *out = [x[0] * x[1] + x[2], x[3] / x[4], x[5].sqrt(), libm::floorf(x[0])];
}
#[cfg(feature = "extra")]
#[kernel]
pub unsafe fn extra() {}
"#;

#[test]
fn each_option_changes_the_ptx() {
    let plain = project!("options", ARITHMETIC).ptx(&[]);
    for (option, without, with) in [
        ("compute_52", ".target sm_61", ".target sm_52"),
        ("compute_80", ".target sm_61", ".target sm_80"),
        ("ftz", "fma.rn.f32", "fma.rn.ftz.f32"),
        ("fast_sqrt", "sqrt.rn.f32", "sqrt.approx.f32"),
        ("fast_div", "div.rn.f32", "div.full.f32"),
        ("no_fma", "fma.rn.f32", "mul.rn.f32"),
        ("keep_libm", "cvt.rmi.f32.f32", "setp"),
        ("no_nvvm_opts", "ld.global.nc", "__local_depot"),
        ("lines", "", ".loc"),
        ("--features=extra", "", ".entry extra"),
    ] {
        let changed = project!("options", ARITHMETIC).ptx(&[option]);
        assert!(
            plain.contains(without) && !plain.contains(with),
            "{option}:\n{plain}"
        );
        assert!(changed.contains(with), "{option}:\n{changed}");
    }
}

#[test]
fn llvm_output_lies_beside_the_ptx() {
    let ptx = project!("emit", ARITHMETIC).build(&["emit_ir"]).unwrap();
    assert!(
        fs::read_to_string(ptx.with_extension("ll"))
            .unwrap()
            .contains("ptx_kernel void @arithmetic")
    );
    let ptx = project!("emit", ARITHMETIC)
        .build(&["emit_bitcode"])
        .unwrap();
    assert!(
        fs::read(ptx.with_extension("bc"))
            .unwrap()
            .starts_with(b"BC")
    );
}

#[test]
fn a_slice_is_two_parameters_and_loads_through_the_read_only_cache() {
    let source = "
        #[cuda_std::kernel]
        pub unsafe fn k(a: &[u32], text: &str, out: *mut [u32], (x, mut y): (u32, u32)) {
            y += x;
            (*out)[1] = a[2] + u32::from(text.as_bytes()[3]) + y;
        }";
    let ptx = project!("slices", source).ptx(&[]);
    assert!(
        ptx.contains("k_param_6") && !ptx.contains("k_param_7"),
        "{ptx}"
    );
    assert_eq!(ptx.matches("ld.global.nc").count(), 2, "{ptx}");
    assert!(ptx.contains("st.global"), "{ptx}");
}

#[test]
fn a_barrier_between_two_tests_of_one_condition_is_not_copied() {
    let source = r#"
        #![feature(asm_experimental_arch)]
        use cuda_std::{kernel, thread};
        #[kernel]
        pub unsafe fn k(out: *mut u32) {
            let low = thread::thread_idx_x() < 7;
            let value = if low { out.read_volatile(); Some(1) } else { out.write_volatile(3); None };
            thread::sync_threads();
            core::arch::asm!("bar.warp.sync 0xffffffff;");
            match value { Some(n) => out.add(1).write_volatile(n), None => _ = out.add(2).read_volatile() }
        }"#;
    let ptx = project!("convergent", source).ptx(&[]);
    assert_eq!(ptx.matches("bar.sync").count(), 1, "{ptx}");
    assert_eq!(ptx.matches("bar.warp.sync").count(), 1, "{ptx}");
}

#[test]
fn each_panic_is_a_trap_on_the_users_own_line() {
    let source = "#[cuda_std::kernel] pub unsafe fn k(a: &[u32], i: usize, out: *mut u32) {
        let first = a[i];
        let second = a.get(2 * i).unwrap();
        *out = first / second;
    }";
    let ptx = project!("traps", source).ptx(&["lines"]);
    let file = ptx
        .lines()
        .find(|line| line.contains(".file") && line.contains("traps/src/lib.rs"));
    let file = file.unwrap().split_whitespace().nth(1).unwrap();
    let before_traps = ptx.split("trap;").take(ptx.matches("trap;").count());
    let mut places: Vec<Vec<&str>> = before_traps
        .map(|code| {
            code.rsplit(".loc")
                .next()
                .unwrap()
                .split_whitespace()
                .take(2)
                .collect()
        })
        .collect();
    places.sort();
    assert_eq!(places, [[file, "2"], [file, "3"], [file, "4"]], "{ptx}");
}

#[test]
fn statics_land_in_their_spaces_in_the_2024_edition_too() {
    let source = r#"
        use cuda_std::address_space;
        #[address_space(constant)] #[unsafe(no_mangle)] pub static mut IN_CONSTANT: u32 = 1;
        #[address_space(global)] #[unsafe(no_mangle)] pub static mut IN_GLOBAL: u32 = 2;
        #[unsafe(link_section = ".managed")] #[unsafe(no_mangle)] pub static mut IN_MANAGED: u32 = 3;
        #[cuda_std::kernel] pub unsafe fn k(out: *mut u32) {
            unsafe { *out = IN_CONSTANT + IN_GLOBAL + IN_MANAGED + *cuda_std::shared::dynamic_shared_mem::<u32>() }
        }"#;
    let ptx = project!("spaces", source, "2024").ptx(&[]);
    let declaration = |name: &str| ptx.lines().find(|line| line.contains(name)).unwrap();
    assert!(
        declaration("IN_CONSTANT").starts_with(".visible .const"),
        "{ptx}"
    );
    assert!(
        declaration("IN_GLOBAL").starts_with(".visible .global .align"),
        "{ptx}"
    );
    assert!(
        declaration("IN_MANAGED").contains(".attribute(.managed)"),
        "{ptx}"
    );
    assert!(
        declaration("dyn_shared").starts_with(".extern .shared .align 16"),
        "{ptx}"
    );
    assert!(
        ptx.contains("ld.const") && ptx.contains("ld.shared"),
        "{ptx}"
    );
}

#[test]
fn projects_of_one_name_can_share_a_cache() {
    let kernel = |name: &str| format!("#[cuda_std::kernel] pub unsafe fn {name}() {{}}");
    // Both are written first, so that neither is newer than the other's build.
    let (first, second) = (
        project!("twin-1", kernel("one")),
        project!("twin-2", kernel("two")),
    );
    assert!(first.ptx(&[]).contains(".entry one"));
    assert!(second.ptx(&[]).contains(".entry two"));
}

#[test]
fn a_name_that_starts_like_one_of_rustcs_is_still_exported() {
    let source = "
        #[no_mangle] pub static mut alloc_count: u32 = 1;
        #[cuda_std::kernel] pub unsafe fn alloc_nodes() { alloc_count += 1; }";
    let ptx = project!("prefixes", source).ptx(&[]);
    assert!(ptx.contains(".entry alloc_nodes"), "{ptx}");
    let is_visible = |line: &str| line.starts_with(".visible") && line.contains("alloc_count");
    assert!(ptx.lines().any(is_visible), "{ptx}");
}
