//! Lengths that overflow a 32-bit index.

use cpu::data::{self, Random};
use cpu::{Add, Gpu, Input, Lookup, Output, Result, Sum, Transpose};
use cust::memory::{DeviceBuffer, LockedBuffer};

/// The inputs repeat with this prime period, so a wrapped index reads a different value.
const PERIOD: usize = 16_777_213;

fn periods(len: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..len)
        .step_by(PERIOD)
        .map(move |start| start..len.min(start + PERIOD))
}

fn fill(gpu: &Gpu, buffer: Output<i32>, pattern: &[i32]) {
    let pattern = DeviceBuffer::from_slice(pattern).unwrap();
    gpu.run(|queue| {
        periods(buffer.len()).try_for_each(|range| {
            queue.copy(
                Input::from(&pattern).slice(0..range.len())?,
                buffer.slice(range)?,
            )
        })
    })
    .unwrap();
}

fn download(gpu: &Gpu, from: Output<i32>, to: &mut LockedBuffer<i32>) {
    let to = Output::from(to).slice(0..from.len()).unwrap();
    gpu.run(|queue| queue.copy(from, to)).unwrap();
}

fn check(len: usize, [rows, columns]: [usize; 2]) -> Result<()> {
    let (mut gpu, mut random) = (Gpu::open(Some(driver::Choice::Gpu))?, Random::new(7));
    let table = random.table();
    gpu.set_table(&table)?;
    // Read as floats, these bits are from 0 to 2.
    let pattern: Vec<i32> = random
        .integers(PERIOD)
        .into_iter()
        .map(|value| value & 0x3fff_ffff)
        .collect();
    let (mut input, mut output) = (DeviceBuffer::zeroed(len)?, DeviceBuffer::zeroed(len)?);
    let (input, output) = (Output::from(&mut input), Output::from(&mut output));
    fill(&gpu, input, &pattern);
    let mut host = LockedBuffer::new(&0, PERIOD)?;

    let mut each_element = |name: String, expected: &[i32], launch: &dyn Fn() -> Result<()>| {
        fill(&gpu, output, &data::poison(expected));
        launch().unwrap();
        for range in periods(len) {
            download(&gpu, output.slice(range.clone()).unwrap(), &mut host);
            assert!(
                host[..range.len()] == expected[..range.len()],
                "{name} in {range:?}"
            );
        }
    };
    let floats: &[f32] = bytemuck::cast_slice(&pattern);
    let float_sums: Vec<i32> = bytemuck::cast_vec(data::add(floats, floats));
    for add in Add::ALL {
        each_element(add.kernel::<i32>(), &data::add(&pattern, &pattern), &|| {
            gpu.run(|queue| queue.add(add, input, input, output))
        });
        let (input, output) = (input.cast::<f32>(), output.cast());
        each_element(add.kernel::<f32>(), &float_sums, &|| {
            gpu.run(|queue| queue.add(add, input, input, output))
        });
    }
    let entries = data::lookup(&table, bytemuck::cast_slice(&pattern));
    for lookup in Lookup::ALL {
        each_element(lookup.kernel().into(), &entries, &|| {
            gpu.run(|queue| queue.lookup(lookup, input.cast::<u32>(), output))
        });
    }

    let total = output.slice(0..1)?;
    let expected = data::sum(
        &periods(len)
            .map(|range| data::sum(&pattern[..range.len()]))
            .collect::<Vec<_>>(),
    );
    for step in Sum::ALL {
        fill(&gpu, total, &[!expected]);
        gpu.run(|queue| queue.sum_by(step, input, total))?;
        download(&gpu, total, &mut host);
        assert_eq!(host[0], expected, "{step:?}");
    }
    gpu.run(|queue| queue.sum(input.cast::<f32>(), total.cast()))?;
    download(&gpu, total, &mut host);
    let exact: f64 = periods(len)
        .map(|range| {
            floats[..range.len()]
                .iter()
                .map(|&x| f64::from(x))
                .sum::<f64>()
        })
        .sum();
    assert!((f64::from(f32::from_bits(host[0] as u32)) / exact - 1.0).abs() < 1e-4);

    let (matrix, turned) = (
        input.slice(0..rows * columns)?,
        output.slice(0..rows * columns)?,
    );
    for tile in Transpose::ALL {
        fill(&gpu, turned, &vec![-1; PERIOD]);
        gpu.run(|queue| queue.transpose(tile, matrix.cast::<f32>(), turned.cast(), rows, columns))?;
        for column in [0, 1, columns / 2, columns - 2, columns - 1] {
            download(
                &gpu,
                turned.slice(column * rows..(column + 1) * rows)?,
                &mut host,
            );
            assert!(
                (0..rows).all(|row| host[row] == pattern[(row * columns + column) % PERIOD]),
                "{tile:?}"
            );
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU with 18 GB"]
fn real_gpu_past_2_to_the_31() {
    check((1 << 31) + 100_001, [46_341, 46_342]).unwrap();
}

#[test]
#[ignore = "needs a GPU with 36 GB"]
fn real_gpu_past_2_to_the_32() {
    check((1 << 32) + 300_001, [65_537, 65_539]).unwrap();
}
