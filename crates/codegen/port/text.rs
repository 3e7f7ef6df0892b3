//! Added to `cuda_std`: hands text to the driver as data, never as a format string.

use crate::io::{__assertfail, vprintf};
use alloc::string::String;

/// Prints `text`, which ends in a NUL.
pub unsafe fn print(text: &str) {
    let arguments: [*const u8; 1] = [text.as_ptr()];
    vprintf("%s\0".as_ptr(), arguments.as_ptr().cast());
}

/// Stops the kernel with `message`. `file` ends in a NUL.
pub unsafe fn fail(mut message: String, file: &str, line: u32) {
    message.push('\0');
    __assertfail(message.as_ptr(), file.as_ptr(), line, "\0".as_ptr(), 1);
}
