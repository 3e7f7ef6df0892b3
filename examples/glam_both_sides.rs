//! glam on both sides: one struct and one function, compiled for the host and for the GPU.
//!
//! `Particle` and the kernel `advance` are in `kernels/src/lib.rs`.

use anyhow::{Result, ensure};
use cust::memory::DeviceCopy;
use cust::prelude::*;
use example_kernels::Particle;
use glam::{Vec3, Vec4};

/// cust knows only an old glam, so today's types need a wrapper to be sent to a device.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Plain<T>(T);

// SAFETY: both hold floats only, and no pointer to host memory.
unsafe impl DeviceCopy for Plain<Particle> {}
// SAFETY: as above.
unsafe impl DeviceCopy for Plain<Vec3> {}

fn main() -> Result<()> {
    let _context = examples::start()?;
    let module = Module::from_ptx(examples::EXAMPLE_PTX, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    let particle = |angle: f32| Particle {
        position: Vec3::new(angle.cos(), 1.0, angle.sin()),
        velocity: Vec3::new(-angle.sin(), 0.0, angle.cos()) * 0.5,
        colour: Vec4::new(1.0, 0.5, 0.0, 1.0),
    };
    let before: Vec<_> = (0..1000).map(|i| Plain(particle(i as f32))).collect();
    let (seconds, gravity) = (0.02_f32, Vec3::NEG_Y * 9.81);

    let particles = DeviceBuffer::from_slice(&before)?;
    let (start, len) = (particles.as_device_ptr(), particles.len());
    let blocks = len.div_ceil(256) as u32;
    // SAFETY: the buffer has `len` particles, and there is a thread for each.
    unsafe {
        launch!(module.advance<<<blocks, 256, 0, stream>>>(start, len, seconds, Plain(gravity)))?
    };
    stream.synchronize()?;
    let mut after = before.clone();
    particles.copy_to(&mut after)?;

    // The GPU fuses a multiply and an add into one rounding, so the last bits may differ.
    for (Plain(old), Plain(new)) in before.iter().zip(&after) {
        let expected = old.after(seconds, gravity);
        let close = new.position.abs_diff_eq(expected.position, 1e-5)
            && new.velocity.abs_diff_eq(expected.velocity, 1e-5)
            && new.colour.abs_diff_eq(expected.colour, 1e-5);
        ensure!(close, "the GPU has {new:?}, and the CPU {expected:?}");
    }
    println!(
        "Right: {len} particles of {} bytes agree with the CPU's.",
        size_of::<Particle>()
    );
    Ok(())
}
