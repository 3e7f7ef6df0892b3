//! Added to `cuda_std_macros`: turns a checked `#[kernel]` function into a PTX entry.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{parse_quote, FnArg, Ident, ItemFn, Stmt};

const _: &str = env!("GPULAB_PORT_VERSION");

/// Each parameter becomes a head and a tail, which the body joins again. The tail is empty, and so
/// takes no place in the PTX, for everything but a slice.
pub fn into_entry(mut kernel: ItemFn) -> TokenStream {
    let mut joins: Vec<Stmt> = Vec::new();
    let parameters = std::mem::take(&mut kernel.sig.inputs);
    for (position, parameter) in parameters.into_iter().enumerate() {
        let FnArg::Typed(parameter) = parameter else {
            continue;
        };
        let (attributes, pattern, of_type) = (parameter.attrs, parameter.pat, parameter.ty);
        let head = Ident::new(&format!("head{}", position), Span::mixed_site());
        let tail = Ident::new(&format!("tail{}", position), Span::mixed_site());
        let split: TokenStream = parse_quote!(<#of_type as ::cuda_std::parameter::Parameter>);
        kernel
            .sig
            .inputs
            .push(parse_quote!(#(#attributes)* #head: #split::Head));
        kernel
            .sig
            .inputs
            .push(parse_quote!(#(#attributes)* #tail: #split::Tail));
        joins.push(parse_quote! {
            #(#attributes)*
            let #pattern: #of_type = unsafe { ::cuda_std::parameter::join(&#head, &#tail) };
        });
    }
    kernel.block.stmts.splice(0..0, joins);
    kernel.sig.abi = Some(parse_quote!(extern "ptx-kernel"));
    kernel
        .attrs
        .push(parse_quote!(#[allow(improper_ctypes_definitions, improper_gpu_kernel_arg)]));
    kernel.into_token_stream()
}
