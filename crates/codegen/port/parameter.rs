//! Added to `cuda_std`: how a kernel's parameters cross from the host. A slice is two of them,
//! pointer and length, as `launch!` passes it. Everything else is one.

const _: &str = env!("GPULAB_PORT_VERSION");

pub trait Parameter {
    type Head;
    type Tail;
}

impl<T> Parameter for T {
    default type Head = T;
    default type Tail = ();
}

/// The head stays a reference, so rustc still says that it is read-only and has no alias. That
/// is what lets LLVM load through the read-only cache.
impl<'a, T> Parameter for &'a [T] {
    type Head = &'a [T; 0];
    type Tail = usize;
}

impl<'a> Parameter for &'a str {
    type Head = &'a [u8; 0];
    type Tail = usize;
}

impl<T> Parameter for *const [T] {
    type Head = *const T;
    type Tail = usize;
}

impl<T> Parameter for *mut [T] {
    type Head = *mut T;
    type Tail = usize;
}

trait Join: Sized {
    unsafe fn join(head: *const u8, tail: *const u8) -> Self;
}

impl<T> Join for T {
    #[inline(always)]
    default unsafe fn join(head: *const u8, _: *const u8) -> T {
        head.cast::<T>().read()
    }
}

macro_rules! join_slices {
    ($(<$($generic:ident)?> $slice:ty: $element:ty),*) => {$(
        impl<$($generic)?> Join for $slice {
            #[inline(always)]
            unsafe fn join(head: *const u8, tail: *const u8) -> Self {
                let (start, length) = (head.cast::<*mut $element>(), tail.cast::<usize>());
                core::mem::transmute(core::ptr::slice_from_raw_parts_mut(*start, *length))
            }
        }
    )*};
}

join_slices!(<T> &[T]: T, <T> *const [T]: T, <T> *mut [T]: T, <> &str: u8);

/// Puts a parameter together again.
#[inline(always)]
pub unsafe fn join<T, Head, Tail>(head: &Head, tail: &Tail) -> T {
    T::join((head as *const Head).cast(), (tail as *const Tail).cast())
}
