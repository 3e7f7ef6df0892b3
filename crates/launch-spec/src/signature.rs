//! A GPU takes any bytes as a kernel's parameters, so a wrong argument shows only as a wrong answer.
//! Here it is refused before the launch.

use std::{fmt, fs};

use cpp_demangle::{DemangleOptions, Symbol};

use crate::declaration::{Declaration, Declared, Role};
use crate::spec::Shape;
use crate::{Argument, Element, Result, Spec, error};

const ADDRESS_BYTES: usize = 8;
const SLICE_HINT: &str =
    ". A Rust slice is a pointer and a length; pass both with a leading &, as in '&f32[256]'";

/// A kernel's name and parameters. It displays as it was declared, or else as the PTX has it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// Its name in the PTX, which a launch uses.
    pub symbol: String,
    /// Its name in the source: a C++ symbol is demangled.
    pub name: String,
    /// Its PTX parameters. A Rust slice is two.
    pub parameters: Vec<Parameter>,
    declaration: Option<String>,
}

/// One PTX parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its place in what [`Signature::pack`] returns.
    pub offset: usize,
    /// Its size.
    pub bytes: usize,
    alignment: usize,
    /// `None` for a struct.
    number: Option<ptx::Type>,
    declared: Declared,
}

/// The part of an argument that fills one parameter.
enum Part {
    Scalar(Option<Element>, usize, bool),
    Address(Element, bool),
    Length,
}

impl Signature {
    /// Finds a kernel by its symbol, or by its C++ name with or without namespace and template
    /// arguments.
    ///
    /// # Errors
    /// Where the PTX is malformed, or has no such kernel or several. It lists those that exist.
    pub fn find(ptx: &str, name: &str) -> Result<Self> {
        let module = ptx::parse(ptx).map_err(|cause| error!("{cause}"))?;
        let kernels = module
            .functions
            .iter()
            .filter(|found| found.is_kernel && found.body.is_some());
        let kernels: Vec<_> = kernels
            .map(|kernel| (kernel, plain_name(kernel.name)))
            .collect();
        let named = |matches: &dyn Fn(&str, &str) -> bool| {
            let found = kernels
                .iter()
                .filter(|(kernel, plain)| matches(kernel.name, plain));
            Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty())
        };
        let found = named(&|symbol, _| symbol == name)
            .or_else(|| named(&|_, plain| plain.replace(' ', "") == name.replace(' ', "")))
            .or_else(|| named(&|_, plain| bare_name(plain) == name));
        match found.as_deref() {
            Some([(kernel, plain)]) => Ok(Self::of(&module, kernel, plain)),
            Some(several) => {
                let choices = several.iter().map(|(kernel, _)| {
                    format!(
                        "\n  {}  {}",
                        kernel.name,
                        demangle(kernel.name, DemangleOptions::new())
                    )
                });
                Err(error!(
                    "several kernels are called `{name}`; name one by its symbol:{}",
                    choices.collect::<String>()
                ))
            }
            None if kernels.is_empty() => Err(error!(
                "there is no kernel `{name}`, nor any other; mark it `#[kernel]`, or `__global__` in C++"
            )),
            None => {
                let mut names: Vec<_> = kernels.iter().map(|(_, plain)| plain.as_str()).collect();
                names.sort_unstable();
                names.dedup();
                Err(error!(
                    "there is no kernel `{name}`; the kernels are:\n  {}",
                    names.join("\n  ")
                ))
            }
        }
    }

    fn of(module: &ptx::Module, kernel: &ptx::Function, name: &str) -> Self {
        let fits = |found: &Declaration| found.parameters.len() == kernel.parameters.len();
        let declaration = written_declaration(module, kernel, bare_name(name))
            .filter(fits)
            .or_else(|| {
                Declaration::in_symbol(&demangle(kernel.name, DemangleOptions::new()), name)
            })
            .filter(fits);
        // A compiler that marks one pointer marks them all.
        let marks_pointers = kernel.parameters.iter().any(|variable| variable.is_pointer);
        let mut end = 0;
        let parameters = kernel
            .parameters
            .iter()
            .enumerate()
            .map(|(index, variable)| {
                let (bytes, alignment) = (variable.bytes as usize, variable.alignment as usize);
                let number =
                    Some(variable.element).filter(|_| !variable.is_array && variable.vector == 1);
                let (text, role) = match number {
                    _ if variable.is_pointer => ("pointer".to_owned(), Role::Pointer(None)),
                    Some(number) if marks_pointers => (number.name().to_owned(), Role::Number),
                    Some(number) => (number.name().to_owned(), Role::Unknown),
                    None => (format!("struct of {bytes} bytes"), Role::Unknown),
                };
                let declared = match &declaration {
                    Some(declaration) => declaration.parameters[index].clone(),
                    None => Declared {
                        name: None,
                        text,
                        role,
                    },
                };
                let offset = usize::next_multiple_of(end, alignment);
                end = offset + bytes;
                Parameter {
                    offset,
                    bytes,
                    alignment,
                    number,
                    declared,
                }
            });
        Self {
            symbol: kernel.name.to_owned(),
            name: name.to_owned(),
            parameters: parameters.collect(),
            declaration: declaration.map(|declaration| declaration.text),
        }
    }

    /// Checks that `specs` fill the parameters exactly. It returns warnings, for buffers of
    /// another type than the kernel declares.
    ///
    /// # Errors
    /// Names the first argument that does not fit, and gives the signature.
    pub fn check(&self, specs: &[Spec]) -> Result<Vec<String>> {
        let refuse = |problem: String| {
            let mut message = format!("{problem}\n  the kernel's signature is {self}");
            if self.declaration.is_some() {
                message += &format!("\n  its PTX parameters are ({})", self.ptx_types());
            }
            error!("{message}")
        };
        let mut parameters = self.parameters.iter();
        let mut warnings = Vec::new();
        for (spec, number) in specs.iter().zip(1..) {
            let argument = format!("argument {number}, `{spec}`,");
            for part in parts(spec) {
                let parameter = parameters.next().ok_or_else(|| {
                    refuse(match part {
                        Part::Length => format!("{argument} is a slice, and no parameter is left for its length; drop the `&`"),
                        _ => format!("too many arguments: {argument} has no parameter"),
                    })
                })?;
                if let Some(misfit) = parameter.misfit(&part) {
                    let text = &parameter.declared.text;
                    return Err(refuse(format!(
                        "{argument} does not fit `{text}`: {misfit}"
                    )));
                }
                let doubt = parameter.doubt(&part);
                warnings.extend(doubt.map(|doubt| format!("{argument} {doubt}")));
            }
        }
        match parameters.next() {
            Some(missing) => Err(refuse(format!(
                "too few arguments: none is given for `{}`{}",
                missing.declared.text,
                if self.parameters.iter().any(Parameter::may_be_a_length) {
                    SLICE_HINT
                } else {
                    ""
                }
            ))),
            None => Ok(warnings),
        }
    }

    /// The name that the source gives to each of `specs`, where it is known.
    pub fn argument_names(&self, specs: &[Spec]) -> Vec<Option<String>> {
        let mut next = 0;
        let name = |spec| {
            let parameter = self.parameters.get(next);
            next += parts(spec).len();
            parameter?.declared.name.clone()
        };
        specs.iter().map(name).collect()
    }

    /// The parameter bytes of a launch. `addresses` has the device address of each buffer.
    ///
    /// # Panics
    /// If the arguments did not pass [`check`](Self::check), or a buffer has no address.
    pub fn pack(&self, arguments: &[Argument], addresses: &[u64]) -> Vec<u8> {
        let end = self
            .parameters
            .last()
            .map_or(0, |last| last.offset + last.bytes);
        let mut packed = vec![0; end];
        let mut offsets = self.parameters.iter().map(|parameter| parameter.offset);
        let mut put = |bytes: &[u8]| {
            let offset = offsets.next().expect("the arguments were checked");
            packed[offset..][..bytes.len()].copy_from_slice(bytes);
        };
        let mut addresses = addresses.iter();
        for argument in arguments {
            match argument {
                Argument::Scalar(bytes) => put(bytes),
                Argument::Buffer(buffer) => {
                    put(&addresses
                        .next()
                        .expect("each buffer has an address")
                        .to_le_bytes());
                    if buffer.is_slice {
                        put(&(buffer.length() as u64).to_le_bytes());
                    }
                }
            }
        }
        packed
    }

    fn ptx_types(&self) -> String {
        let types = self
            .parameters
            .iter()
            .map(|parameter| match parameter.number {
                Some(number) => number.name().to_owned(),
                None => format!("struct of {} bytes", parameter.bytes),
            });
        types.collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.declaration {
            Some(declaration) => f.write_str(declaration),
            None => write!(f, "{}({})", self.name, self.ptx_types()),
        }
    }
}

impl Parameter {
    /// Whether it could be the second half of a slice, which has no name of its own.
    fn may_be_a_length(&self) -> bool {
        self.bytes == ADDRESS_BYTES && self.declared.name.is_none()
    }

    /// Why `part` is probably a mistake here, though it fits.
    fn doubt(&self, part: &Part) -> Option<String> {
        match (part, self.declared.role) {
            (Part::Address(given, _), Role::Pointer(Some(wanted)) | Role::Slice(Some(wanted)))
                if (given.bytes(), given.is_float()) != (wanted.bytes(), wanted.is_float()) =>
            {
                Some(format!(
                    "holds {given}, and the kernel will take its bytes as {wanted}"
                ))
            }
            (Part::Address(given, true), Role::Slice(None)) => Some(format!(
                "gives `{}` a length that counts {given} values. If its elements are larger, drop \
                 the `&` and pass their number after it, as in usize:256",
                self.declared.text
            )),
            _ => None,
        }
    }

    /// Why `part` cannot go here, if it cannot.
    fn misfit(&self, part: &Part) -> Option<String> {
        let role = self.declared.role;
        let is_address = matches!(role, Role::Pointer(_) | Role::Slice(_));
        let is_float = self.number.is_some_and(ptx::Type::is_float);
        // `.b32` and its kind may hold anything, and 16 bits are how compilers pass a half.
        let is_integer = self.bytes > 2
            && self
                .number
                .is_some_and(|number| number.name().starts_with(['u', 's']));
        let bytes = self.bytes;
        Some(match *part {
            Part::Scalar(_, _, is_zero) if is_address && !is_zero => "that is a pointer, so pass a buffer, such as f32[256]".into(),
            Part::Scalar(None, given, _) if given.next_multiple_of(self.alignment) == bytes => return None,
            Part::Scalar(_, given, _) if given != bytes => format!("it has {given} bytes, and the parameter has {bytes}"),
            Part::Scalar(Some(given), ..) if given.is_float() && is_integer => "it is a float, and the parameter is an integer".into(),
            Part::Scalar(Some(given), ..) if !given.is_float() && is_float => "it is an integer, and the parameter is a float".into(),
            Part::Address(..) if bytes != ADDRESS_BYTES || is_float || role == Role::Number => {
                format!("it is a buffer, and the parameter is a value of {bytes} bytes. Does a slice before it lack its leading &?")
            }
            Part::Address(given, true) => match role {
                Role::Slice(Some(wanted)) if wanted.bytes() != given.bytes() => {
                    format!("its elements have {} bytes, and the slice's have {}", given.bytes(), wanted.bytes())
                }
                _ => return None,
            },
            Part::Length if bytes != ADDRESS_BYTES || is_float || is_address => {
                "a slice's pointer is followed by its length, a usize. For a plain pointer, drop the `&`".into()
            }
            _ => return None,
        })
    }
}

fn parts(spec: &Spec) -> Vec<Part> {
    match spec.shape {
        Shape::Scalar(element, ref bytes) => {
            vec![Part::Scalar(
                element,
                bytes.len(),
                bytes.iter().all(|&byte| byte == 0),
            )]
        }
        Shape::Buffer {
            element,
            is_slice: false,
            ..
        } => vec![Part::Address(element, false)],
        Shape::Buffer { element, .. } => vec![Part::Address(element, true), Part::Length],
    }
}

/// Reads the declaration from the file in which the kernel's line table starts.
fn written_declaration(
    module: &ptx::Module,
    kernel: &ptx::Function,
    name: &str,
) -> Option<Declaration> {
    let start = kernel
        .body
        .iter()
        .flatten()
        .find_map(|statement| match statement {
            ptx::Statement::Location(location, None) => Some(location),
            _ => None,
        })?;
    let path = module.files.get(&start.file)?;
    fs::metadata(path)
        .ok()
        .filter(|file| file.is_file() && file.len() <= ptx::MAX_BYTES as u64)?;
    Declaration::in_source(&fs::read_to_string(path).ok()?, name, start.line as usize)
}

fn demangle(symbol: &str, options: DemangleOptions) -> String {
    let mangled = Some(symbol).filter(|symbol| symbol.starts_with("_Z"));
    mangled
        .and_then(|mangled| {
            Symbol::new(mangled)
                .ok()?
                .demangle_with_options(&options)
                .ok()
        })
        .unwrap_or_else(|| symbol.to_owned())
}

/// A symbol as the source spells it, such as `maths::scale<3>`.
pub fn plain_name(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new().no_params().no_return_type())
}

fn bare_name(plain: &str) -> &str {
    let untemplated = plain.split('<').next().unwrap_or(plain);
    untemplated.rsplit("::").next().unwrap_or(untemplated)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "
        .version 7.4 .target sm_75 .address_size 64
        .entry rust(.param .u64 .ptr .align 4 a, .param .u64 n, .param .u8 b, .param .f64 c) { ret; }
        .entry by_value(.param .align 16 .b8 v[16]) { ret; }
        .entry _ZN5maths5scaleILi3EEEvPfi(.param .u64 a, .param .u32 n) { ret; }
        .entry _Z4fillPf(.param .u64 a) { ret; }
        .entry _Z4fillPi(.param .u64 a) { ret; }";

    fn specs(texts: &str) -> Vec<Spec> {
        texts
            .split_whitespace()
            .map(|text| text.parse().unwrap())
            .collect()
    }

    #[test]
    fn cpp_kernels_are_found_by_their_plain_names() {
        for name in ["scale", "maths::scale<3>", "_ZN5maths5scaleILi3EEEvPfi"] {
            let found = Signature::find(PTX, name).unwrap();
            assert_eq!(found.to_string(), "maths::scale<3>(float*, int)");
        }
        let refusal = |name| Signature::find(PTX, name).unwrap_err().to_string();
        assert!(refusal("fill").contains("_Z4fillPi  fill(int*)"));
        assert!(refusal("none").ends_with("by_value\n  fill\n  maths::scale<3>\n  rust"));
    }

    #[test]
    fn parameters_are_packed_at_their_alignments() {
        let signature = Signature::find(PTX, "rust").unwrap();
        let specs = specs("&i32[3] bool:true f64:2");
        assert_eq!(signature.check(&specs), Ok(vec![]));
        let arguments: Vec<_> = specs.iter().map(|spec| spec.make(0).unwrap()).collect();
        let words = [0x1000, 3, 1, 2f64.to_bits()].map(u64::to_le_bytes);
        assert_eq!(signature.pack(&arguments, &[0x1000]), words.concat());
    }

    #[test]
    fn each_misfit_is_refused_with_the_signature() {
        for (kernel, arguments, cause) in [
            ("rust", "&i32[3] u8:1", "too few"),
            ("rust", "&i32[3] u8:1 f64:2 u8:1", "too many"),
            (
                "rust",
                "&i32[3] u8:1 f32:2",
                "4 bytes, and the parameter has 8",
            ),
            ("rust", "&i32[3] u8:1 i64:2", "parameter is a float"),
            ("rust", "i32[3] i32[3] u8:1 f64:2", "leading &"),
            ("rust", "u64:7 u64:3 u8:1 f64:2", "pass a buffer"),
            ("scale", "&f32[3]", "drop the `&`"),
            ("scale", "f32[3] f32:3", "parameter is an integer"),
            ("by_value", "{f64:1,f64:2,u8:3}", "17 bytes"),
        ] {
            let signature = Signature::find(PTX, kernel).unwrap();
            let refusal = signature.check(&specs(arguments)).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{arguments}: {refusal}");
            assert!(refusal.contains(&signature.to_string()));
        }
    }

    #[test]
    fn a_buffer_of_another_type_gets_a_warning() {
        let signature = Signature::find(PTX, "scale").unwrap();
        let warnings = signature.check(&specs("i32[3] i32:3")).unwrap();
        assert!(warnings[0].ends_with("as f32"));
    }
}
