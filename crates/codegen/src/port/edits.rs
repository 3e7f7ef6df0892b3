//! What the port changes in `cuda_std` 0.2.2 and `cuda_std_macros` 0.2.0. The files that it adds
//! are in `port/`, beside `src/`.

#[derive(Hash)]
pub struct Port {
    pub name: &'static str,
    /// In this file, every occurrence of this text becomes that text.
    pub edits: &'static [(&'static str, &'static str, &'static str)],
    pub new_files: &'static [(&'static str, &'static str)],
}

/// The macros mark items with `nvvm_internal`, an attribute of the old plug-in. The port gives a
/// kernel its calling convention directly, and marks the rest with link sections for the linker.
#[rustfmt::skip]
pub const CUDA_STD_MACROS: Port = Port {
    name: "cuda_std_macros",
    edits: &[
        ("lib.rs", "use proc_macro::TokenStream;", "use proc_macro::TokenStream; mod entry;"),
        ("lib.rs", "item.attrs.push(internal);", "let _: syn::Attribute = internal;"),
        ("lib.rs", "item.to_token_stream().into()", "entry::into_entry(item).into()"),
        ("lib.rs", "::core::compile_err!", "::core::compile_error!"),
        ("lib.rs", "nvvm_internal(used)", "link_section = \".visible\""),
        ("lib.rs", "nvvm_internal(addrspace(#addrspace_num))", "link_section = concat!(\".space\", #addrspace_num)"),
        // The macros' parser predates `#[unsafe(no_mangle)]`, and a static needs no parsing.
        ("lib.rs", "mut global = syn::parse_macro_input!(item as syn::ItemStatic)", "global = proc_macro2::TokenStream::from(item)"),
        ("lib.rs", "global.attrs.push(new_attr);", "let new_attr: syn::Attribute = new_attr; let global = quote::quote!(#new_attr #global);"),
    ],
    new_files: &[("entry.rs", include_str!("../../port/entry.rs"))],
};

const ATOMICS: &str = "atomic/intrinsics.rs";

#[rustfmt::skip]
pub const CUDA_STD: Port = Port {
    name: "cuda_std",
    edits: &[
        // Features that Rust has removed or made stable, and the added files.
        ("lib.rs", "        register_attr,\n", "        specialization, core_intrinsics,\n"),
        ("lib.rs", "        asm,\n", "\n"),
        ("lib.rs", "register_attr(nvvm_internal)", "allow(warnings)"),
        ("lib.rs", "extern crate alloc;", "extern crate alloc; #[macro_use] mod assembly; mod maths; pub mod parameter; pub mod text;"),
        ("shared.rs", "#[nvvm_internal(addrspace(3))]", ""),

        // Assembly that ptxas rejects. `assembly.rs` supplies the missing semicolons.
        ("thread.rs", "\"nanosleep {}\"", "\"nanosleep.u32 {}\""),
        ("misc.rs", "asm!(\n            \"pmevent {}\",\n            in(reg32) counter\n        )", "crate::assembly::signal_profiler(counter)"),
        ("ptr.rs", "asm!(\".reg .pred p;\");", ""),
        ("ptr.rs", "asm!(\"isspacep.", "is_in_space!(ret, \""),
        ("ptr.rs", " p, {}\", in(reg64) ptr)", "\", ptr)"),
        ("ptr.rs", "asm!(\"selp.u32 {}, 1, 0, p;\", out(reg32) ret);", ""),
        (ATOMICS, "fence.sc.gl", "fence.sc.gpu"),
        (ATOMICS, "fence.acq_rel.gl", "fence.acq_rel.gpu"),
        (ATOMICS, "fence_acqrel_block() {\n    asm!(\"fence.acq_rel.sys", "fence_acqrel_block() {\n    asm!(\"fence.acq_rel.cta"),
        (ATOMICS, "load_scope!($ordering, $scope)", "load_scope!($ordering, $scope_asm)"),
        (ATOMICS, "macro_rules! ordering {", "macro_rules! ordering { (acqrel) => { \"acq_rel.\" };"),
        (ATOMICS, "stringify!($op),\n                            \".\",\n                            ptx_type!($type),\n                            \" {}, [{}];\"", "step_by_one!($op, $width)"),
        (ATOMICS, "stringify!($op),\n                            \".\",\n                            ptx_type!($type),", "stringify!($op), \".\",\n\natomic_type!($op, $type, $width),"),
        (ATOMICS, "ptx_type!($type),", "atomic_type!(add, $type, $width),"),

        // Wrong results.
        ("float.rs", "fn log2(self) -> f32 {\n        f32_intrinsic!(self, log10())", "fn log2(self) -> f32 {\n        f32_intrinsic!(self, log2())"),
        ("float.rs", "fn log2(self) -> f64 {\n        f64_intrinsic!(self, log10())", "fn log2(self) -> f64 {\n        f64_intrinsic!(self, log2())"),
        ("io.rs", "$crate::io::vprintf(cstring.as_ptr(), ::core::ptr::null_mut());", "$crate::text::print(&cstring);"),
        ("io.rs", "$crate::io::__assertfail(msg.as_ptr(), file!().as_ptr(), line!(), \"\".as_ptr(), 1)", "$crate::text::fail(msg, concat!(file!(), \"\\0\"), line!())"),
        ("io.rs", "::alloc::format!", "$crate::prelude::format!"),
        ("io.rs", "($($arg:tt)*) => {\n        let msg", "($($arg:tt)*) => {{\n        let msg"),
        ("io.rs", "print(&cstring);\n        }", "print(&cstring);\n        }}"),
        ("io.rs", "($fmt:expr) => ($crate::print!(concat!($fmt, \"\\n\")));", "($($arg:tt)+) => ($crate::print!(\"{}\\n\", format_args!($($arg)+)));"),
    ],
    new_files: &[
        ("assembly.rs", include_str!("../../port/assembly.rs")),
        ("maths.rs", include_str!("../../port/maths.rs")),
        ("parameter.rs", include_str!("../../port/parameter.rs")),
        ("text.rs", include_str!("../../port/text.rs")),
    ],
};
