//! A kernel's `printf`. As on a GPU, the host's C library formats each value.

use std::ffi::CString;

/// Widths and precisions are held to this.
const WIDEST: i32 = 4096;

/// Where the values come from.
pub trait Arguments {
    fn next(&mut self, bytes: u32) -> Option<u64>;
    fn string(&mut self, pointer: u64, longest: Option<u64>) -> Vec<u8>;
}

/// A conversion that is not understood, or that has no argument, is printed as it stands.
pub fn format(mut format: &[u8], arguments: &mut dyn Arguments, longest: usize) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some((&byte, mut rest)) = format.split_first().filter(|_| text.len() < longest) {
        match (byte == b'%')
            .then(|| conversion(&mut rest, arguments))
            .flatten()
        {
            Some(converted) => {
                text.extend(converted);
                format = rest;
            }
            None => {
                text.push(byte);
                format = &format[1..];
            }
        }
    }
    text
}

fn take<'a>(rest: &mut &'a [u8], accepted: &[u8]) -> &'a [u8] {
    let (taken, after) = rest.split_at(
        rest.iter()
            .take_while(|byte| accepted.contains(byte))
            .count(),
    );
    *rest = after;
    taken
}

fn number(rest: &mut &[u8], arguments: &mut dyn Arguments) -> Option<i32> {
    if !take(rest, b"*").is_empty() {
        return Some((arguments.next(4)? as i32).clamp(-WIDEST, WIDEST));
    }
    Some(take(rest, b"0123456789").iter().fold(0, |value, digit| {
        (10 * value + i32::from(digit - b'0')).min(WIDEST)
    }))
}

/// Formats what follows one `%`.
fn conversion(rest: &mut &[u8], arguments: &mut dyn Arguments) -> Option<Vec<u8>> {
    let flags = take(rest, b"-+ #0");
    let width = number(rest, arguments)?;
    let precision = if take(rest, b".").is_empty() {
        -1
    } else {
        number(rest, arguments)?
    };
    let size = take(rest, b"hlzjt");
    let letter = *rest.split_off_first()?;
    let is_long = size.first().is_some_and(|&size| size != b'h');

    let mut text = vec![0u8; 2 * WIDEST as usize];
    macro_rules! print {
        ($size:expr, $value:expr) => {{
            let specification = CString::new([b"%", flags, b"*.*", $size, &[letter]].concat()).ok()?;
            let value = $value;
            // SAFETY: the specification takes two ints and one value of this type, and the length is the buffer's.
            unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), specification.as_ptr(), width, precision, value) }
        }};
    }
    let length = match letter {
        b'%' => return Some(vec![b'%']),
        b'd' | b'i' | b'u' | b'o' | b'x' | b'X' if is_long => print!(b"ll", arguments.next(8)?),
        b'd' | b'i' | b'u' | b'o' | b'x' | b'X' if matches!(size, b"h" | b"hh") => {
            print!(size, arguments.next(4)? as i32)
        }
        b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'c' => print!(b"", arguments.next(4)? as i32),
        b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
            print!(b"", f64::from_bits(arguments.next(8)?))
        }
        b'p' => print!(b"", arguments.next(8)? as usize),
        b's' => {
            let pointer = arguments.next(8)?;
            let string = arguments.string(pointer, precision.try_into().ok());
            let padding = vec![b' '; (width.unsigned_abs() as usize).saturating_sub(string.len())];
            return Some(
                if width < 0 || flags.contains(&b'-') {
                    [string, padding]
                } else {
                    [padding, string]
                }
                .concat(),
            );
        }
        _ => return None,
    };
    text.truncate(length.try_into().ok()?);
    Some(text)
}
