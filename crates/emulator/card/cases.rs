//! One small kernel for each form of each instruction, for a real card and the emulator to run alike.
//!
//! Each thread loads its inputs into `a`, `b`, `c` and `d`, runs the instruction, and stores `x` and `y`.

use std::fmt::Write;

/// Forms, with `{a,b}` for alternatives, and the types of their result and inputs. `1` and `2`
/// stand for the form's own first and second type, and `n` for a small count.
const FORMS: &[(&str, &str)] = &[
    (
        "{add,sub,mul.lo,mul.hi,div,rem,min,max}.{u,s}{16,32,64}",
        "1 1 1",
    ),
    ("{add.sat,sub.sat,min.relu,max.relu}.s32", "1 1 1"),
    ("{add,min,max}.{u,s}16x2", "1 1 1"),
    ("{min,max}.relu.s16x2", "1 1 1"),
    ("{mad.lo,mad.hi,sad}.{u,s}{16,32,64}", "1 1 1 1"),
    ("{mad,mad24}.hi.sat.s32", "1 1 1 1"),
    ("mul.wide.{u,s}16", "b32 1 1"),
    ("mul.wide.{u,s}32", "b64 1 1"),
    ("mad.wide.{u,s}16", "b32 1 1 b32"),
    ("mad.wide.{u,s}32", "b64 1 1 b64"),
    ("mul24.{lo,hi}.{u,s}32", "1 1 1"),
    ("mad24.{lo,hi}.{u,s}32", "1 1 1 1"),
    ("{dp4a,dp2a.lo,dp2a.hi}.{u,s}32.{u,s}32", "1 1 1 1"),
    ("vabsdiff4.u32.u32.u32{,.add}", "1 1 1 1"),
    ("{abs,neg}.s{16,32,64}", "1 1"),
    ("{and,or,xor}.{pred,b16,b32,b64}", "1 1 1"),
    ("{not,mov}.{pred,b16,b32,b64}", "1 1"),
    ("cnot.b{16,32,64}", "1 1"),
    ("{shl.b,shr.b,shr.u,shr.s}{16,32,64}", "1 1 n"),
    (
        "{popc.b,clz.b,bfind.u,bfind.s,bfind.shiftamt.u,bfind.shiftamt.s}{32,64}",
        "u32 1",
    ),
    ("brev.b{32,64}", "1 1"),
    ("bfe.{u,s}{32,64}", "1 1 byte byte"),
    ("bfi.b{32,64}", "1 1 1 byte byte"),
    ("shf.{l,r}.{clamp,wrap}.b32", "1 1 1 n"),
    ("szext.{clamp,wrap}.{u,s}32", "1 1 n"),
    ("bmsk.{clamp,wrap}.b32", "1 n n"),
    ("prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "1 1 1 1"),
    ("selp.{b16,b32,b64,f32,f64}", "1 1 1 pred"),
    ("slct.{b16,u32,f64}.{s32,f32}", "1 1 1 2"),
    ("slct.ftz.f32.f32", "1 1 1 2"),
    ("setp.{eq,ne}.b{16,32,64}", "pred 1 1"),
    ("setp.{eq,ne,lt,le,gt,ge}.{u,s}{16,32,64}", "pred 1 1"),
    ("setp.{lo,ls,hi,hs}.u32", "pred 1 1"),
    (
        "setp.{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}.{f16,ftz.f16,bf16,f32,ftz.f32,f64}",
        "pred 1 1",
    ),
    ("set.{lt,ne}.{u32,s32,f32}.{s16,u32,s64,f32,f64}", "1 2 2"),
    (
        "set.{le,gtu}.{f16.f16,u32.f16,u16.f16,f16.f32,f16x2.f16x2,u32.f16x2,bf16.f32,bf16x2.bf16x2,u32.bf16x2}",
        "1 2 2",
    ),
    ("set.ge.{and,or,xor}.f32.s32", "1 2 2 pred"),
    ("{add,sub,mul}.{rn,rz,rm,rp}{,.ftz}{,.sat}.f32", "1 1 1"),
    ("{add,sub,mul,div}.{rn,rz,rm,rp}.f64", "1 1 1"),
    ("{add,sub,mul}.{f32,f64}", "1 1 1"),
    ("div.{rn,rz,rm,rp}{,.ftz}.f32", "1 1 1"),
    ("fma.{rn,rz,rm,rp}{,.ftz}{,.sat}.f32", "1 1 1 1"),
    ("{fma.rn,fma.rz,fma.rm,fma.rp,mad.rn}.f64", "1 1 1 1"),
    ("mad.{rn,rz}.f32", "1 1 1 1"),
    ("{rcp,sqrt}.{rn,rz,rm,rp}.{f32,ftz.f32,f64}", "1 1"),
    ("{add,sub,mul}{,.ftz}{,.sat}.{f16,f16x2}", "1 1 1"),
    ("{add,sub,mul}.{bf16,bf16x2}", "1 1 1"),
    ("fma.rn{,.ftz}{,.sat,.relu}.{f16,f16x2}", "1 1 1 1"),
    ("fma.rn{,.relu}.{bf16,bf16x2}", "1 1 1 1"),
    (
        "{abs,neg}.{f16,ftz.f16,f16x2,bf16,bf16x2,f32,ftz.f32,f64}",
        "1 1",
    ),
    (
        "{min,max}{,.ftz}{,.NaN}{,.xorsign.abs}.{f16,f16x2,f32}",
        "1 1 1",
    ),
    ("{min,max}{,.NaN}{,.xorsign.abs}.{bf16,bf16x2}", "1 1 1"),
    ("{min.f64,max.f64,copysign.f32,copysign.f64}", "1 1 1"),
    (
        "testp.{finite,infinite,number,notanumber,normal,subnormal}.{f32,f64}",
        "pred 1",
    ),
    ("{rcp,sqrt,rsqrt,lg2,ex2}.approx{,.ftz}.f32", "1 1"),
    ("{sin,cos}.approx{,.ftz}.f32", "1 angle"),
    ("tanh.approx.{f32,f16,f16x2,bf16,bf16x2}", "1 1"),
    ("ex2.approx.{f16,f16x2,ftz.bf16,ftz.bf16x2}", "1 1"),
    ("{rcp.approx.ftz,rsqrt.approx,rsqrt.approx.ftz}.f64", "1 1"),
    ("div.{approx,full}{,.ftz}.f32", "1 1 1"),
    ("cvt.{u,s}{8,16,32,64}.{u,s}{8,16,32,64}", "1 2"),
    ("cvt.sat.{u,s}8.{u,s}{16,32,64}", "1 2"),
    ("cvt.sat.{u,s}16.{u,s}{32,64}", "1 2"),
    (
        "cvt.sat.{u32.s32,s32.u32,u32.s64,s32.s64,s32.u64,u32.u64,u64.s64,s64.u64,u64.s8}",
        "1 2",
    ),
    ("cvt.pack.sat.{u,s}16.s32", "b32 2 2"),
    ("cvt.pack.sat.{u,s}8.s32.b32", "b32 2 2 b32"),
    ("cvt.{rn,rz,rm,rp}.{f16,f32,f64}.{u,s}{8,16,32,64}", "1 2"),
    ("cvt.{rn,rz,rm,rp}.bf16.{u,s}{16,32,64}", "1 2"),
    ("cvt.rn.sat.{f16,f32,f64}.s32", "1 2"),
    (
        "cvt.{rni,rzi,rmi,rpi}.{u,s}{8,16,32,64}.{f16,f32,f64}",
        "1 2",
    ),
    ("cvt.{rni,rzi,rmi,rpi}.{u,s}{16,32,64}.bf16", "1 2"),
    ("cvt.{rmi,rpi}.{ftz,ftz.sat}.{u,s}{32,64}.f32", "1 2"),
    (
        "cvt.{rni,rzi,rmi,rpi}.{f16.f16,bf16.bf16,f32.f32,ftz.f32.f32,sat.f32.f32,f64.f64}",
        "1 2",
    ),
    (
        "cvt.{rn,rz,rm,rp}.{f16.f32,f16.f64,f32.f64,bf16.f32,bf16.f64,ftz.f32.f64,ftz.f16.f32,sat.f32.f64,sat.f16.f32}",
        "1 2",
    ),
    (
        "cvt{,.sat}.{f16.f16,f32.f16,f64.f16,f32.f32,f64.f32,f64.f64}",
        "1 2",
    ),
    (
        "cvt.{ftz.f32.f32,ftz.sat.f32.f32,ftz.f64.f32,ftz.f32.f16,f32.bf16,ftz.f32.bf16,f64.bf16,rn.f16.bf16,rn.bf16.f16}",
        "1 2",
    ),
    (
        "cvt.{rn,rz}{.relu,.satfinite,.relu.satfinite}.{f16,bf16}.f32",
        "1 2",
    ),
    ("cvt.{rn,rz}{,.relu,.satfinite}.{f16x2,bf16x2}.f32", "1 2 2"),
    ("cvt.{rna,rn,rz,rn.relu}.tf32.f32", "1 2"),
];

/// Sequences, in the same notation but with two results. `<` and `>` stand for braces.
const SEQUENCES: &[(&str, &str)] = &[
    (
        "{add,sub}.cc.u32 x, a, b; {addc,subc}.u32 y, c, d;",
        "b32 b32 b32 b32 b32 b32",
    ),
    (
        "{add,sub}.cc.s64 x, a, b; {addc,subc}.cc.s64 x, c, d; addc.u64 y, 0, 0;",
        "b64 b64 b64 b64 b64 b64",
    ),
    (
        "mad.{lo,hi}.cc.{u,s}32 x, a, b, c; madc.{lo,hi}.cc.u32 y, b, c, d; addc.u32 x, x, 0;",
        "b32 b32 b32 b32 b32 b32",
    ),
    (
        "mad.{lo,hi}.cc.u64 x, a, b, c; madc.hi.{u,s}64 y, b, c, d;",
        "b64 b64 b64 b64 b64 b64",
    ),
    (
        "setp.lt.{and,or,xor}.{s32,f32} x|y, a, b, {,!}c;",
        "pred pred f32 f32 pred",
    ),
    (
        "setp.{lt,geu}.{f16x2,bf16x2} x|y, a, b;",
        "pred pred f16x2 f16x2",
    ),
    (
        "lop3.b32 x, a, b, c, {0x96,0xe8,0x1a}; lop3.b32 y, a, b, c, 0xca;",
        "b32 b32 b32 b32 b32",
    ),
    (
        "and.b32 b, b, 31; rem.s32 c, c, 7; fns.b32 x, a, b, c; fns.b32 y, a, b, -1;",
        "b32 b32 b32 b32 b32",
    ),
    ("mov.b64 <x, y>, a;", "b32 b32 b64"),
    ("mov.b64 <_, x, _, y>, a;", "b16 b16 b64"),
    (
        "mov.b64 x, <a, b, c, d>; mov.b32 y, <b, a>;",
        "b64 b32 b16 b16 b16 b16",
    ),
    (
        "cvt.{u,s}{8,16}.{u,s}{8,16} x, a; cvt.rzi.s8.f32 y, b;",
        "b32 b32 b32 f32",
    ),
    (
        "st.global.b64 [global], a; ld.volatile.global.{u,s}{8,16,32} x, [global+4]; ld.global.u8 y, [global+7];",
        "b64 b16 b64",
    ),
    (
        "st.shared.v4.b16 [shared], <a, b, c, d>; st.shared.b8 [shared+1], d; ld.shared.v2.{s16,u32} <x, y>, [shared];",
        "b32 b32 b16 b16 b16 b16",
    ),
    (
        "shfl.sync.{up,down,bfly,idx}.b32 x|y, a, b, {c,0,31,0x181f,0x1000}, -1;",
        "b32 pred b32 n b32",
    ),
    (
        "setp.ne.u32 p, a, 0; vote.sync.{all,any,uni}.pred x, {,!}p, -1; vote.sync.ballot.b32 y, p, half;",
        "pred b32 n",
    ),
    (
        "match.any.sync.b64 x, a, {-1,half}; match.any.sync.b32 y, b, -1;",
        "b32 b32 b64 n",
    ),
    ("match.all.sync.b32 x|y, {a,half}, {-1,half};", "b32 pred n"),
    (
        "redux.sync.{add.u,add.s,min.u,min.s,max.u,max.s,and.b,or.b,xor.b}32 x, a, {-1,half}; activemask.b32 y;",
        "b32 b32 b32",
    ),
    ("elect.sync x|y, {-1,half};", "b32 pred"),
    (
        "mov.u32 x, %lanemask_{eq,lt,le,gt,ge}; mov.u32 y, %laneid;",
        "b32 b32",
    ),
    (
        "bar.red.popc.u32 x, 0, a; bar.red.{and,or}.pred y, 0, a;",
        "b32 pred pred",
    ),
];

const ATOMICS: &str = "{add.u32,add.s32,add.u64,min.u32,min.s32,min.u64,min.s64,max.u32,max.s32,max.u64,max.s64,inc.u32,dec.u32,\
    and.b32,and.b64,or.b32,or.b64,xor.b32,xor.b64,exch.b32,exch.b64,cas.b16,cas.b32,cas.b64,\
    add.f32,add.f64,add.noftz.f16,add.noftz.f16x2,add.noftz.bf16,add.noftz.bf16x2}";

pub const HEADER: &str = ".version 8.5\n.target sm_90\n.address_size 64\n";
pub const BLOCKS: u32 = 4;
pub const BLOCK_THREADS: u32 = 256;
pub const THREADS: usize = (BLOCKS * BLOCK_THREADS) as usize;

pub struct Case {
    pub name: String,
    code: String,
    /// The types of `x` and `y`.
    pub outputs: Vec<String>,
    pub inputs: Vec<String>,
}

pub fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    for (pattern, signature) in FORMS {
        for name in expand(pattern) {
            let own: Vec<_> = name
                .split('.')
                .filter(|part| ptx::Type::from_name(part).is_some())
                .collect();
            let resolve = |ty: &str| {
                ty.parse()
                    .map_or(ty, |number: usize| own[number - 1])
                    .to_owned()
            };
            let mut outputs: Vec<_> = signature.split(' ').map(resolve).collect();
            let inputs = outputs.split_off(1);
            let code = format!(
                "{name} x, {};",
                ["a", "b", "c", "d"][..inputs.len()].join(", ")
            );
            cases.push(Case {
                name,
                code,
                outputs,
                inputs,
            });
        }
    }
    for (pattern, signature) in SEQUENCES {
        for code in expand(pattern) {
            let code = code.replace('<', "{").replace('>', "}");
            let mut outputs: Vec<_> = signature.split(' ').map(str::to_owned).collect();
            let inputs = outputs.split_off(2);
            cases.push(Case {
                name: code.clone(),
                code,
                outputs,
                inputs,
            });
        }
    }
    for space in ["global", "shared"] {
        for operation in expand(ATOMICS) {
            let ty = operation.rsplit('.').next().expect("it ends in a type");
            let (name, bits) = (format!("atom.{space}.{operation}"), register(ty));
            let operands = if operation.starts_with("cas") {
                "b, c"
            } else {
                "b"
            };
            let code = format!(
                "st.{space}.{bits} [{space}], a; {name} x, [{space}], {operands}; ld.{space}.{bits} y, [{space}];"
            );
            cases.push(Case {
                name,
                code,
                outputs: vec![ty.to_owned(); 2],
                inputs: vec![ty.to_owned(); 3],
            });
        }
    }
    cases
}

fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else {
        return vec![pattern.to_owned()];
    };
    let (choices, after) = rest.split_once('}').expect("braces come in pairs");
    choices
        .split(',')
        .flat_map(|choice| expand(&format!("{before}{choice}{after}")))
        .collect()
}

/// The type of the register that holds a value.
fn register(ty: &str) -> &'static str {
    match ptx::Type::from_name(ty).map_or(32, ptx::Type::bits) {
        1 => "pred",
        8 | 16 => "b16",
        32 => "b32",
        _ => "b64",
    }
}

impl Case {
    /// A kernel that takes four 8-byte inputs and two 8-byte outputs for each thread.
    pub fn kernel(&self, name: &str) -> String {
        let mut body = String::new();
        for (index, (input, ty)) in ["a", "b", "c", "d"].iter().zip(&self.inputs).enumerate() {
            let (ty, place) = (register(ty), format!("[from+{}]", 8 * index));
            let load = match ty {
                "pred" => format!("ld.global.u32 word, {place}; setp.ne.u32 {input}, word, 0;"),
                _ => format!("ld.global.{ty} {input}, {place};"),
            };
            writeln!(body, ".reg .{ty} {input}; {load}").unwrap();
        }
        let mut stores = String::new();
        for (index, (output, ty)) in ["x", "y"].iter().zip(&self.outputs).enumerate() {
            let (ty, place) = (register(ty), format!("[to+{}]", 8 * index));
            writeln!(body, ".reg .{ty} {output};").unwrap();
            match ty {
                "pred" => writeln!(
                    stores,
                    "selp.u32 word, 1, 0, {output}; st.global.u32 {place}, word;"
                )
                .unwrap(),
                _ => writeln!(stores, "st.global.{ty} {place}, {output};").unwrap(),
            }
        }
        format!(
            ".visible .entry {name}(.param .u64 inputs, .param .u64 outputs) {{
            .shared .align 8 .b64 scratch[{BLOCK_THREADS}];
            .reg .pred p; .reg .b32 thread, word, half, shared; .reg .b64 from, to, global;
            ld.param.u64 from, [inputs]; ld.param.u64 to, [outputs];
            mov.u32 thread, %tid.x; mov.u32 shared, scratch; mad.lo.u32 shared, thread, 8, shared;
            and.b32 half, thread, 16; shl.b32 half, 0xffff, half;
            mov.u32 word, %ctaid.x; mad.lo.u32 thread, word, {BLOCK_THREADS}, thread;
            mad.wide.u32 from, thread, 32, from; mad.wide.u32 to, thread, 16, to; add.u64 global, from, 24;
            {body}{}\n{stores}ret;\n}}\n",
            self.code
        )
    }
}
