//! A few lines of PTX with their input, and how they are run on whichever device is selected.

use std::error::Error;

use cust::memory::DeviceCopy;
use cust::prelude::*;

/// The bytes in the input, and in the output.
pub const BYTES: usize = 1 << 16;

/// The bytes in shared memory, which start as a copy of the input's first.
pub const TILE_BYTES: usize = 1 << 15;

/// What `cuTensorMapEncodeTiled` is told. The tensor's rows follow each other with no gaps.
#[derive(Clone)]
pub struct Map {
    pub is_of_output: bool,
    /// The driver's number for the type, and its size.
    pub element: (u32, u64),
    pub lengths: Vec<u64>,
    pub box_lengths: Vec<u32>,
    pub swizzle: u32,
    pub fills_with_nan: bool,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Encoded([u8; 128]);

// SAFETY: it is only bytes.
unsafe impl DeviceCopy for Encoded {}

unsafe extern "C" {
    #[rustfmt::skip]
    fn cuTensorMapEncodeTiled(
        map: &mut Encoded,
        element: u32,
        rank: u32,
        address: u64,
        lengths: *const u64,
        strides: *const u64,
        box_lengths: *const u32,
        steps: *const u32,
        interleave: u32,
        swizzle: u32,
        promotion: u32,
        fill: u32,
    ) -> u32;
}

/// Its `body` finds these set: `%t` the thread, of 128; `%i` the thread within the grid; `%in`, `%out`, `%map` and
/// `%tile`; and `%bar`, an mbarrier that takes one arrival.
pub struct Trial {
    pub name: String,
    pub body: String,
    pub input: Vec<u8>,
    pub map: Option<Map>,
    /// With more than one block in it, the grid is two clusters wide.
    pub cluster: (u32, u32),
}

/// Bits that depend on nothing but `seed`, so that a recording outlives any library's generator.
pub fn noise(seed: usize) -> u64 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(!(seed as u64)))).rotate_left(32)
}

impl Trial {
    pub fn new(name: String, body: String) -> Self {
        Self {
            name,
            body,
            input: (0..BYTES).map(|at| noise(at) as u8).collect(),
            map: None,
            cluster: (1, 1),
        }
    }

    pub fn counted(self) -> Self {
        Self {
            name: format!("banks {}", self.name),
            ..self
        }
    }

    /// Whether ncu is to count its bank conflicts.
    pub fn is_counted(&self) -> bool {
        self.name.starts_with("banks")
    }

    fn kernel(&self) -> &'static str {
        if self.is_counted() {
            "counted"
        } else {
            "trial"
        }
    }

    fn text(&self) -> String {
        let (kernel, body) = (self.kernel(), &self.body);
        let cluster = match self.cluster {
            (1, 1) => String::new(),
            (x, y) => format!(".explicitcluster .reqnctapercluster {x}, {y}, 1"),
        };
        let fill = String::from_iter((0..TILE_BYTES).step_by(2048).map(|at| {
            format!("ld.global.v2.b64 {{%x0, %x1}}, [%d0+{at}]; st.shared.v2.b64 [%r0+{at}], {{%x0, %x1}};\n")
        }));
        format!(
            ".version 8.4\n.target sm_90a\n.address_size 64
            .visible .entry {kernel}(.param .u64 input, .param .u64 output, .param .align 64 .b8 map[128]) {cluster} {{
                .reg .pred %p<4>, %first;
                .reg .b32 %r<8>, %a<8>, %b<8>, %c<64>, %t, %i, %tile, %bar;
                .reg .b64 %d<4>, %x<8>, %y<8>, %z<8>, %in, %out, %map;
                .shared .align 1024 .b8 tile[{TILE_BYTES}];
                .shared .align 8 .b64 bar;
                ld.param.u64 %in, [input]; ld.param.u64 %out, [output];
                mov.b64 %map, map; cvta.param.u64 %map, %map;
                mov.u32 %t, %tid.x; mov.u32 %tile, tile; mov.u32 %bar, bar;
                mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ctaid.y; mov.u32 %r2, %nctaid.x;
                mad.lo.u32 %i, %r1, %r2, %r0; mad.lo.u32 %i, %i, 128, %t;
                mad.wide.u32 %d0, %t, 16, %in; mad.lo.u32 %r0, %t, 16, %tile;
                {fill}
                setp.eq.u32 %first, %t, 0; @%first mbarrier.init.shared.b64 [%bar], 1;
                fence.proxy.async; bar.sync 0;
                {body}
                ret;
            }}"
        )
    }

    /// The output, which starts as zeros.
    pub fn run(&self) -> Result<Vec<u32>, Box<dyn Error>> {
        let module = Module::from_ptx(self.text(), &[])?;
        let (kernel, stream) = (
            module.get_function(self.kernel())?,
            Stream::new(StreamFlags::DEFAULT, None)?,
        );
        let (input, output) = (
            DeviceBuffer::from_slice(&self.input)?,
            DeviceBuffer::from_slice(&vec![0u32; BYTES / 4])?,
        );
        let [from, to] = [
            input.as_device_ptr().as_raw(),
            output.as_device_ptr().as_raw(),
        ];
        let map = match &self.map {
            Some(map) => map.encode(if map.is_of_output { to } else { from })?,
            None => Encoded([0; 128]),
        };
        let grid = match self.cluster {
            (1, 1) => (1, 1),
            (x, y) => (2 * x, y),
        };
        // SAFETY: the kernel takes these three, and keeps within the two buffers.
        unsafe { launch!(kernel<<<grid, 128, 0, stream>>>(from, to, map))? };
        stream.synchronize()?;
        Ok(output.as_host_vec()?)
    }
}

impl Map {
    fn encode(&self, address: u64) -> Result<Encoded, String> {
        let (element, size) = self.element;
        let rank = self.lengths.len();
        let strides = Vec::from_iter(
            (1..=rank).map(|axes| size * self.lengths[..axes].iter().product::<u64>()),
        );
        let mut map = Encoded([0; 128]);
        // SAFETY: each list has a number for each axis, and only `map` is written.
        #[rustfmt::skip]
        let status = unsafe {
            cuTensorMapEncodeTiled(
                &mut map, element, rank as u32, address,
                self.lengths.as_ptr(), strides.as_ptr(), self.box_lengths.as_ptr(), [1; 5].as_ptr(),
                0, self.swizzle, 0, self.fills_with_nan.into(),
            )
        };
        (status == 0)
            .then_some(map)
            .ok_or(format!("the tensor map was refused with error {status}"))
    }
}
