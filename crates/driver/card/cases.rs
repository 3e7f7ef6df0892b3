//! Fresh fetches and surface accesses, to hold the emulator to answers that its rules were not fitted on.
//! Each case has a seed of its own, made from its name, so that adding one changes no other.

use fastrand::Rng;

use super::bench::{Case, Operands, Storage};
use super::calls::*;
use super::digest::digest;
use super::inputs::*;

struct Cases {
    seed: u32,
    all: Vec<(String, Case)>,
}

pub fn all(seed: u32) -> Vec<(String, Case)> {
    let mut cases = Cases {
        seed,
        all: Vec::new(),
    };
    for geometry in GEOMETRIES {
        cases.samples(geometry);
        cases.levels(geometry);
        cases.variants(geometry);
        cases.surfaces(geometry);
    }
    cases.resources();
    cases.all
}

fn tex(form: &str, geometry: Geometry, coordinates: &str, rest: &str) -> String {
    let (name, place) = (geometry.0, geometry.place());
    format!("tex{form}.{name}.v4.f32.{coordinates} {{r0, r1, r2, r3}}, {place}{rest};")
}

fn plain(random: &mut Rng, geometry: Geometry, case: Case) -> Case {
    case.run(random, geometry, tex("", geometry, "f32", ""), |_, _| {})
}

/// Integer coordinates in and around an image, with `x` a multiple of `step`.
fn indices(
    geometry: Geometry,
    [row, rows, slices]: [usize; 3],
    step: usize,
) -> impl Fn(&mut Rng, &mut Operands) {
    move |random, operands| {
        for (axis, side) in [row / step, rows, slices]
            .into_iter()
            .enumerate()
            .take(geometry.1)
        {
            let index = if random.u8(..24) == 0 {
                1 << 24
            } else {
                random.i32(-1..=side as i32)
            };
            operands[geometry.first() + axis] =
                (index * if axis == 0 { step as i32 } else { 1 }) as u32;
        }
    }
}

impl Cases {
    fn add(&mut self, name: String, make: impl FnOnce(&mut Rng) -> Case) {
        let letters = Vec::from_iter(name.bytes().map(u32::from).chain([self.seed]));
        self.all
            .push((name, make(&mut Rng::with_seed(digest(&letters)))));
    }

    fn samples(&mut self, geometry: Geometry) {
        for (format, n) in FORMATS
            .into_iter()
            .flat_map(|format| (0..4).map(move |n| (format, n)))
        {
            self.add(
                format!("sample {} {} {n}", geometry.0, format.0),
                |random| {
                    let mut case = Case::sampled(random, geometry, format, n.min(1));
                    if geometry.is_cube() && n == 3 {
                        case.how().flags |= SEAMLESS;
                    }
                    plain(random, geometry, case)
                },
            );
        }
    }

    fn levels(&mut self, geometry: Geometry) {
        for (format, filter) in FORMATS
            .into_iter()
            .flat_map(|format| [(format, 0), (format, 1)])
        {
            self.add(
                format!("level {} {} {filter}", geometry.0, format.0),
                |random| {
                    let case = Case::mipmapped(random, geometry, format, filter);
                    case.run(
                        random,
                        geometry,
                        tex(".level", geometry, "f32", ", a4"),
                        |random, operands| {
                            operands[4] = between(random, -1.0, 5.0).to_bits();
                        },
                    )
                },
            );
        }
        // Each level holds its own number, so the answer is the level of detail.
        self.add(format!("gradient {}", geometry.0), |random| {
            let size = geometry
                .size(random, 1)
                .map(|side| if side == 1 { 32 } else { side });
            let mut case = Case::new(random, geometry, size, F32, 1);
            let level = |n: usize| {
                (n as f32)
                    .to_le_bytes()
                    .repeat(case.extent(n).iter().product::<usize>() / 4)
            };
            (case.levels, case.storage) = ((0..6).map(level).collect(), Storage::Mipmap);
            *case.how() = Sampling {
                flags: NORMALIZED,
                level_filter: 1,
                levels: [0.0, 9.0],
                ..Sampling::default()
            };
            let rest = format!(", {}, {}", vector(4, geometry.1), vector(8, geometry.1));
            case.run(
                random,
                geometry,
                tex(".grad", geometry, "f32", &rest),
                |random, operands| {
                    let reach = 1.0 / (1 << random.u8(2..6)) as f32;
                    operands[geometry.first()..4]
                        .fill_with(|| between(random, -1.0, 1.0).to_bits());
                    operands[4..].fill_with(|| between(random, -reach, reach).to_bits());
                },
            )
        });
    }

    /// Offsets, integer coordinates, gathers and queries.
    fn variants(&mut self, geometry: Geometry) {
        let (name, offsets) = (geometry.0, format!(", {}", vector(4, geometry.1)));
        let shift = |random: &mut Rng, operands: &mut Operands| {
            operands[4..].fill_with(|| random.i32(-8..8) as u32)
        };
        for (n, format) in [U8, I16, F16, F32]
            .into_iter()
            .enumerate()
            .filter(|_| !geometry.is_cube())
        {
            self.add(format!("offset {name} {}", format.0), |random| {
                let case = Case::sampled(random, geometry, format, n as u32 % 2);
                case.run(random, geometry, tex("", geometry, "f32", &offsets), shift)
            });
            self.add(format!("index {name} {}", format.0), |random| {
                let mut case = Case::sampled(random, geometry, format, n as u32 % 2);
                if geometry == ROW {
                    case.storage = Storage::Linear;
                }
                let indices = indices(geometry, case.shape.size, 1);
                case.run(random, geometry, tex("", geometry, "s32", ""), indices)
            });
        }
        if !geometry.is_cube() && geometry != ROW {
            self.add(format!("index level {name}"), |random| {
                let case = Case::mipmapped(random, geometry, F32, 1);
                let indices = indices(geometry, case.shape.size, 1);
                case.run(
                    random,
                    geometry,
                    tex(".level", geometry, "s32", ", a4"),
                    |random, operands| {
                        indices(random, operands);
                        operands[4] = random.i32(-1..6) as u32;
                    },
                )
            });
        }
        let gathers = [PICTURE, PICTURES, CUBE, CUBES].contains(&geometry);
        for (format, channel) in FORMATS
            .into_iter()
            .zip("rgbargba".chars())
            .filter(|_| gathers)
        {
            self.add(format!("gather {name} {}", format.0), |random| {
                let rest = if channel == 'r' && !geometry.is_cube() {
                    &offsets
                } else {
                    ""
                };
                let instruction = format!(
                    "tld4.{channel}.{name}.v4.f32.f32 {{r0, r1, r2, r3}}, {}{rest};",
                    geometry.place()
                );
                let mut case = Case::sampled(random, geometry, format, 0);
                (case.shape.channels, case.texel_bytes) = (4, 4 * format.2);
                case.with_levels(random, format, 1)
                    .run(random, geometry, instruction, shift)
            });
        }
        self.add(format!("query texture {name}"), |random| {
            let instruction = "txq.width.b32 r0, [h]; txq.height.b32 r1, [h]; txq.depth.b32 r2, [h]; txq.level.width.b32 r3, [h], a4;";
            Case::mipmapped(random, geometry, U8, 0).run(random, geometry, instruction.to_owned(), shift)
        });
    }

    fn surfaces(&mut self, geometry: Geometry) {
        let surface = |random: &mut Rng, format, channels| {
            let size = geometry.size(random, 9);
            let mut case = Case::new(random, geometry, size, format, channels);
            case.shape.flags |= SURFACE;
            case
        };
        self.add(format!("query surface {}", geometry.0), |random| {
            let instruction =
                "suq.width.b32 r0, [h]; suq.height.b32 r1, [h]; suq.depth.b32 r2, [h];";
            surface(random, U8, 1).run(random, geometry, instruction.to_owned(), |_, _| {})
        });
        let used = if geometry.is_cube() {
            PICTURES
        } else {
            geometry
        };
        let (name, place) = (used.0, used.place());
        // The type, its bytes, its registers, and the texels that it is tried on.
        let accesses = [
            ("b8", 1, "{s0}", (U8, 1)),
            ("v2.b16", 4, "{s0, s1}", (U8, 1)),
            ("b32", 4, "{r0}", (F32, 4)),
            ("v4.b32", 16, "{r0, r1, r2, r3}", (F32, 4)),
        ];
        for (n, (ty, bytes, registers, (format, channels))) in accesses.into_iter().enumerate() {
            // Only pictures take every pairing, to keep the kernels few.
            let modes = ["clamp", "zero"].into_iter().enumerate();
            for (_, mode) in modes.filter(|(m, _)| geometry == PICTURE || m % 2 == n % 2) {
                let narrow = "mov.b32 {s0, s1}, a4;";
                let load = format!("suld.b.{name}.{ty}.{mode} {registers}, {place};");
                let load = if n < 2 {
                    format!("{narrow} {load} mov.b32 r0, {{s0, s1}};")
                } else {
                    load
                };
                let store = format!(
                    "{narrow} mov.b32 r0, a4; mov.b32 r3, a5; sust.b.{name}.{ty}.{mode} {place}, {registers};"
                );
                let reduce = format!(
                    "sured.b.{}.{name}.u32.{mode} {place}, a4;",
                    if mode == "zero" { "add" } else { "max" }
                );
                let reduce = (ty == "b32" && used.first() == 0).then_some(("sured", reduce));
                for (verb, instruction) in
                    [("suld", load), ("sust", store)].into_iter().chain(reduce)
                {
                    self.add(format!("{verb} {} {ty} {mode}", geometry.0), |random| {
                        let mut case = if verb == "sured" {
                            surface(random, U32, 1)
                        } else {
                            surface(random, format, channels)
                        };
                        let indices = indices(used, case.extent(0), bytes);
                        case = case.run(random, used, instruction, |random, operands| {
                            indices(random, operands);
                            operands[4..].fill_with(|| random.u32(..));
                        });
                        case.writes = verb != "suld";
                        case.operands.truncate(if case.writes { 16 } else { 64 });
                        case
                    });
                }
            }
        }
    }

    /// Pitched memory, long axes, halves, sRGB, views, and one geometry read as another.
    fn resources(&mut self) {
        for format in FORMATS {
            self.add(format!("pitched {}", format.0), |random| {
                let case = Case::sampled(random, PICTURE, format, 1);
                plain(
                    random,
                    PICTURE,
                    Case {
                        storage: Storage::Pitched,
                        ..case
                    },
                )
            });
        }
        for texels in [
            1000, 4097, 8192, 8193, 16_385, 32_767, 32_769, 65_535, 65_537, 131_071,
        ] {
            for (geometry, size) in [(ROW, [texels, 0, 0]), (PICTURE, [3, texels.min(65_536), 0])] {
                self.add(format!("long {} {texels}", geometry.0), |random| {
                    let mut case = Case::new(random, geometry, size, U8, 1);
                    *case.how() = Sampling {
                        filter: 1,
                        flags: NORMALIZED,
                        ..Sampling::default()
                    };
                    plain(random, geometry, case)
                });
            }
        }
        let pairs = "tex.2d.v2.f16x2.f32 {r0, r1}, [h, {a0, a1}];";
        let singles = "tex.2d.v4.f16.f32 {s0, s1, s2, s3}, [h, {a0, a1}]; mov.b32 r0, {s0, s1}; mov.b32 r1, {s2, s3};";
        for (format, instruction) in [(U8, pairs), (I16, singles), (F16, pairs), (F32, singles)] {
            self.add(format!("halves {}", format.0), |random| {
                let mut case = Case::sampled(random, PICTURE, format, 1);
                case.how().flags &= !AS_INTEGER;
                case.run(random, PICTURE, instruction.to_owned(), |_, _| {})
            });
        }
        for (name, channels, filter) in [
            ("point", 1, 0),
            ("point", 2, 0),
            ("point", 4, 0),
            ("linear", 4, 1),
        ] {
            self.add(format!("srgb {name} {channels}"), |random| {
                let mut case = Case::new(random, PICTURE, [16, 16, 0], U8, channels);
                *case.how() = Sampling {
                    filter,
                    flags: SRGB,
                    modes: [1; 3],
                    ..Sampling::default()
                };
                plain(random, PICTURE, case)
            });
        }
        self.add("view".to_owned(), |random| {
            let mut case = Case::mipmapped(random, PICTURES, U32, 1);
            (case.shape.size, case.shape.channels, case.texel_bytes) = ([16, 9, 5], 1, 4);
            // Four bytes in place of each word.
            case.view = Some(View {
                format: 3,
                size: [16, 9, 5],
                levels: [1, 3],
                layers: [1, 3],
                ..View::default()
            });
            case.with_levels(random, U32, 5).run(
                random,
                PICTURES,
                tex(".level", PICTURES, "f32", ", a4"),
                |random, operands| {
                    operands[4] = between(random, -1.0, 4.0).to_bits();
                },
            )
        });
        for (used, actual) in [(ROW, PICTURE), (PICTURE, ROW)] {
            self.add(format!("{} fetch of {}", used.0, actual.0), |random| {
                let case = Case::sampled(random, actual, F32, 1);
                plain(random, used, case)
            });
        }
        for (code, format, channels) in [(0xc2, U8, 4), (0xc9, I16, 1)] {
            self.add(format!("normalized format {code:#x}"), |random| {
                let mut case = Case::new(random, PICTURE, [5, 4, 0], format, channels);
                case.shape.format = code;
                *case.how() = Sampling {
                    filter: 1,
                    flags: AS_INTEGER,
                    ..Sampling::default()
                };
                plain(random, PICTURE, case)
            });
        }
    }
}
