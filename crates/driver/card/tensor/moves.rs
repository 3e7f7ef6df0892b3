//! Trials of what moves tiles about: `ldmatrix` and its kin, asynchronous copies, mbarriers and clusters.

use super::trial::{Map, Trial};

/// Copies the first 8 KiB of shared memory to the block's part of the output.
const SHOW_TILE: &str = "bar.sync 0; mad.lo.u32 %r0, %t, 64, %tile; mad.wide.u32 %d0, %i, 64, %out; mov.u32 %r1, 0;
    SHOW: ld.shared.v2.b64 {%x0, %x1}, [%r0]; st.global.v2.b64 [%d0], {%x0, %x1};
    add.u32 %r0, %r0, 16; add.u64 %d0, %d0, 16; add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 4; @%p0 bra SHOW;";

const WAIT: &str = "WAIT: mbarrier.try_wait.parity.shared.b64 %p0, [%bar], 0; @!%p0 bra WAIT;";

const ONE_WARP: &str = "setp.ge.u32 %p0, %t, 32; @%p0 ret;";

const SYNC: &str = "barrier.cluster.arrive; barrier.cluster.wait;";

/// Sets `%r0` to row `%t` of the tile, with rows `pitch` bytes apart, and perhaps with the 128-byte swizzle.
fn row(pitch: usize, is_swizzled: bool) -> String {
    let mask = if is_swizzled { 0x70 } else { 0 };
    format!(
        "mul.lo.u32 %r0, %t, {pitch}; shr.u32 %r1, %r0, 3; and.b32 %r1, %r1, {mask}; xor.b32 %r0, %r0, %r1; add.u32 %r0, %r0, %tile;"
    )
}

fn matrices() -> Vec<Trial> {
    let own = "mad.wide.u32 %d1, %t, 16, %in; ld.global.v4.b32 {%a0, %a1, %a2, %a3}, [%d1];";
    let show = "mad.wide.u32 %d1, %t, 16, %out; st.global.v4.b32 [%d1], {%a0, %a1, %a2, %a3};";
    let turn = "movmatrix.sync.aligned.m8n8.trans.b16";
    let mut trials = vec![Trial::new(
        turn.to_owned(),
        format!("{own} {turn} %a0, %a1; {show}"),
    )];
    for (count, registers) in [(1, "{%a0}"), (2, "{%a0, %a1}"), (4, "{%a0, %a1, %a2, %a3}")] {
        for trans in ["", ".trans"] {
            let form = format!("sync.aligned.m8n8.x{count}{trans}.shared.b16");
            let (load, store) = (
                format!("ldmatrix.{form} {registers}, [%r0];"),
                format!("stmatrix.{form} [%r0], {registers};"),
            );
            let start = row(48, false) + own;
            trials.push(Trial::new(
                format!("ldmatrix.{form}"),
                format!("{start} {load} {show}"),
            ));
            trials.push(Trial::new(
                format!("stmatrix.{form}"),
                format!("{start} {store} {SHOW_TILE}"),
            ));
            let pitches: &[usize] = if (count, trans) == (4, "") {
                &[16, 32, 48, 64, 80, 128, 144, 256]
            } else {
                &[64]
            };
            for (pitch, is_swizzled) in pitches
                .iter()
                .map(|&pitch| (pitch, false))
                .chain([(128, true)])
            {
                let (start, how) = (
                    row(pitch, is_swizzled) + own + ONE_WARP,
                    format!("{form} {pitch} {is_swizzled}"),
                );
                trials.push(Trial::new(
                    format!("banks ldmatrix.{how}"),
                    format!("{start} {load} {show}"),
                ));
                trials.push(Trial::new(
                    format!("banks stmatrix.{how}"),
                    format!("{start} {store} {show}"),
                ));
            }
        }
    }
    let same_row =
        "mov.u32 %r0, %tile; ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%a0, %a1, %a2, %a3}, [%r0];";
    trials.push(Trial::new(
        "banks ldmatrix of one row".to_owned(),
        format!("{ONE_WARP} {same_row} {show}"),
    ));
    trials.push(Trial::new(
        "banks with no access".to_owned(),
        format!("{own} {show}"),
    ));
    trials
}

fn small_copies() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (cache, size) in [("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)] {
        let copy = |pitch: usize, last: &str| {
            format!(
                "{} mad.wide.u32 %d1, %t, {size}, %in; rem.u32 %r2, %t, {}; setp.eq.u32 %p1, %r2, 2;
                cp.async.{cache}.shared.global [%r0], [%d1+40960], {size}{last}; cp.async.wait_all;",
                row(pitch, false),
                size + 1
            )
        };
        for last in ["", ", %r2", ", %p1"] {
            trials.push(Trial::new(
                format!("cp.async.{cache} {size}{last}"),
                copy(32, last) + SHOW_TILE,
            ));
        }
        // ncu's counters disagree with each other about `cg`, which goes past the L1 cache.
        for pitch in [size, 2 * size, 128, 128 + size]
            .into_iter()
            .filter(|_| cache == "ca")
        {
            trials.push(Trial::new(
                format!("banks cp.async.{cache} {size} {pitch}"),
                ONE_WARP.to_owned() + &copy(pitch, ""),
            ));
        }
    }
    trials
}

fn expect(bytes: u64) -> String {
    format!("@%first mbarrier.arrive.expect_tx.shared.b64 _, [%bar], {bytes};")
}

fn bulk_copies() -> Vec<Trial> {
    let load = "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%tile+48], [%in+40976], 2064, [%bar];";
    let store = "@%first cp.async.bulk.global.shared::cta.bulk_group [%out+80], [%tile+16], 1040;";
    let end = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
    let mut trials = vec![
        Trial::new(
            "cp.async.bulk load".to_owned(),
            format!("{} {load} {WAIT} {SHOW_TILE}", expect(2064)),
        ),
        Trial::new("cp.async.bulk store".to_owned(), format!("{store} {end}")),
    ];
    let mut both_ways = |map: Map, corner: &[i32], start: usize| {
        let Map {
            element,
            lengths,
            box_lengths,
            swizzle,
            fills_with_nan,
            ..
        } = &map;
        let name = format!(
            "{element:?} {lengths:?} {box_lengths:?} swizzle {swizzle} {fills_with_nan} at {corner:?} +{start}"
        );
        let bytes = element.1 * u64::from(box_lengths.iter().product::<u32>());
        let place = format!(
            "[%map, {{{}}}]",
            Vec::from_iter(corner.iter().map(i32::to_string)).join(", ")
        );
        let copy = format!("@%first cp.async.bulk.tensor.{}d", corner.len());
        let load = format!(
            "{copy}.shared::cluster.global.mbarrier::complete_tx::bytes [%tile+{start}], {place}, [%bar];"
        );
        let store = format!("{copy}.global.shared::cta.bulk_group {place}, [%tile+{start}]; {end}");
        let load = format!("{} {load} {WAIT} {SHOW_TILE}", expect(bytes));
        // A store may not start before its tensor.
        let stores = corner.iter().all(|&at| at >= 0).then_some(("store", store));
        for (way, body) in [("load", load)].into_iter().chain(stores) {
            let map = Some(Map {
                is_of_output: way == "store",
                ..map.clone()
            });
            trials.push(Trial {
                map,
                ..Trial::new(format!("tensor {way} {name}"), body)
            });
        }
    };
    // u8, f16, f32, f64 and bf16.
    for element @ (number, size) in [(0, 1), (6, 2), (7, 4), (8, 8), (9, 2)] {
        let vector = 16 / size as i32;
        for (swizzle, line_bytes) in [(0, 48), (1, 32), (2, 64), (3, 128)] {
            let map = Map {
                is_of_output: false,
                element,
                lengths: vec![160 / size, 30],
                box_lengths: vec![line_bytes / size as u32, 20],
                swizzle,
                fills_with_nan: number != 0 && swizzle % 2 == 0,
            };
            both_ways(map.clone(), &[9 * vector, 17], 0);
            both_ways(map.clone(), &[-vector, -3], 0);
            both_ways(map, &[vector, 2], 384);
        }
    }
    for (rank, swizzle) in [(1, 0), (1, 2), (3, 0), (3, 2), (4, 2), (5, 0), (5, 2)] {
        let map = Map {
            is_of_output: false,
            element: (2, 4),
            lengths: [24, 5, 4, 3, 3][..rank].to_vec(),
            box_lengths: [16, 3, 2, 2, 2][..rank].to_vec(),
            swizzle,
            fills_with_nan: false,
        };
        both_ways(map, &[12, 3, 1, 2, 0][..rank], 0);
    }
    // With no reading of the tile afterwards, whose own conflicts would hide the copy's.
    let some = trials.iter().step_by(23).map(|trial| Trial {
        map: trial.map.clone(),
        ..Trial::new(trial.name.clone(), trial.body.replace(SHOW_TILE, "")).counted()
    });
    trials.extend(Vec::from_iter(some));
    trials
}

/// One thread takes each step in turn, and notes after each which parities count as over.
fn mbarriers() -> Vec<Trial> {
    let step = |letter: char| match letter {
        'a' => "mbarrier.arrive.shared.b64 _, [%bar];",
        '2' => "mbarrier.arrive.shared.b64 _, [%bar], 2;",
        'd' => "mbarrier.arrive_drop.shared.b64 _, [%bar];",
        'x' => "mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 32;",
        'e' => "mbarrier.expect_tx.shared.b64 [%bar], 32;",
        _ => "mbarrier.complete_tx.shared.b64 [%bar], 16;",
    };
    let trial = |steps: &str| {
        let mut body =
            "@!%first ret; mbarrier.inval.shared.b64 [%bar]; mbarrier.init.shared.b64 [%bar], 3;"
                .to_owned();
        for (n, letter) in steps.chars().enumerate() {
            body += step(letter);
            for parity in 0..2 {
                body += &format!(
                    "mbarrier.test_wait.parity.shared.b64 %p0, [%bar], {parity}; selp.u32 %r0, 2, 1, %p0;
                    st.global.u32 [%out+{}], %r0;\n",
                    8 * n + 4 * parity
                );
            }
        }
        Trial::new(format!("mbarrier {steps}"), body)
    };
    [
        "aaaaaaa",
        "2aa2",
        "daaaadaa",
        "x2ccaaa",
        "eaccaae2acc",
        "eexccc2ccc",
    ]
    .map(trial)
    .into()
}

fn clusters() -> Vec<Trial> {
    let names = "%cluster_ctarank %cluster_nctarank %cluster_ctaid.x %cluster_ctaid.y %cluster_nctaid.x %cluster_nctaid.y \
        %clusterid.x %clusterid.y %nclusterid.x %nclusterid.y";
    let registers = String::from_iter(names.split(' ').enumerate().map(|(n, name)| {
        format!(
            "mad.wide.u32 %d0, %i, 64, %out; mov.u32 %r0, {name}; st.global.u32 [%d0+{}], %r0;\n",
            4 * n
        )
    }));
    // `%r3` is this thread's word in the block of the next rank, and `%r4` is that block's mbarrier.
    let next = format!(
        "{SYNC} mov.u32 %r1, %cluster_ctarank; mov.u32 %r2, %cluster_nctarank; add.u32 %r1, %r1, 1; rem.u32 %r1, %r1, %r2;
        mad.lo.u32 %r0, %t, 4, %tile; mapa.shared::cluster.u32 %r3, %r0, %r1; mapa.shared::cluster.u32 %r4, %bar, %r1;"
    );
    let multicast = "mov.u32 %r1, %cluster_ctarank; setp.eq.and.u32 %p1, %r1, 1, %first; setp.lt.and.u32 %p2, %r1, 2, %first;
        @%p2 mbarrier.expect_tx.shared.b64 [%bar], 1024; @%first mbarrier.arrive.shared.b64 _, [%bar];
        @%p1 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%tile+128], [%in+40960], 1024, [%bar], 3;";
    let bodies = [
        ("registers", registers),
        (
            "store and load",
            format!(
                "{next} st.shared::cluster.u32 [%r3], %i; {SYNC} ld.shared::cluster.u32 %r5, [%r3+4]; st.shared.u32 [%r0+1024], %r5; {SYNC} {SHOW_TILE}"
            ),
        ),
        (
            "atomics",
            format!(
                "{next} atom.shared::cluster.add.u32 %r5, [%r3], %i; red.shared::cluster.max.u32 [%r3+512], %r5; {SYNC} {SHOW_TILE}"
            ),
        ),
        (
            "getctarank",
            format!(
                "{next} getctarank.shared::cluster.u32 %r5, %r3; st.shared.u32 [%r0], %r5; {SHOW_TILE}"
            ),
        ),
        (
            "arrival",
            format!(
                "{next} @%first mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r4]; {WAIT} {SYNC} {SHOW_TILE}"
            ),
        ),
        (
            "multicast",
            format!("{SYNC} {multicast} {WAIT} {SYNC} {SHOW_TILE}"),
        ),
    ];
    let trials = [(2, 1), (2, 2), (1, 3)].into_iter().flat_map(|cluster| {
        (bodies.iter()).map(move |(name, body)| Trial {
            cluster,
            ..Trial::new(format!("cluster {cluster:?} {name}"), body.clone())
        })
    });
    trials.collect()
}

pub fn all() -> Vec<Trial> {
    [
        matrices(),
        small_copies(),
        bulk_copies(),
        mbarriers(),
        clusters(),
    ]
    .into_iter()
    .flatten()
    .collect()
}
