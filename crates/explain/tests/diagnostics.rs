//! What is shown for every cause. After a change of words, review the snapshots with `cargo insta review`.

use explain::FindingCause::*;
use explain::*;
use insta::assert_snapshot;

fn at(line: u32, column: u32) -> Place {
    let file = "tests/fixtures/kernel.rs".to_owned();
    Place {
        source: Some(SourceLocation { file, line, column }),
        ptx_line: 40,
    }
}

fn finding(cause: FindingCause) -> Finding {
    let thread = ([1, 0, 0], [3, 0, 0]);
    Finding::new(
        cause,
        "shift",
        thread,
        at(4, 5),
        "st.global.u32 [%rd1], %r2",
    )
}

fn object(kind: ObjectKind) -> Object {
    Object { kind, bytes: 64 }
}

fn byte(kind: ObjectKind) -> Option<Byte> {
    let object = object(kind);
    Some(Byte { offset: 8, object })
}

fn used(usage: Usage) -> Use {
    let place = at(5, 5);
    Use { usage, place }
}

fn out_of_bounds(miss: Miss) -> FindingCause {
    OutOfBounds {
        access: Access::Write,
        bytes: 4,
        miss,
    }
}

fn race(byte: Option<Byte>, distance: Distance, is_same_instruction: bool) -> FindingCause {
    Race {
        access: Access::Write,
        byte,
        other: if is_same_instruction {
            Access::Write
        } else {
            Access::Read
        },
        thread: [2, 0, 0],
        block: [(distance != Distance::Grid).into(), 0, 0],
        distance,
        is_same_instruction,
        lacks: None,
    }
}

/// The name of a value's variant.
fn variant(value: impl std::fmt::Debug) -> String {
    format!("{value:?}")
        .chars()
        .take_while(char::is_ascii_alphabetic)
        .collect()
}

/// Fails unless `shown` has every variant of an enum in `source`.
#[track_caller]
fn assert_covers(source: &str, name: &str, shown: impl IntoIterator<Item = String>) {
    let (_, body) = source.split_once(&format!("pub enum {name} {{")).unwrap();
    let lines = body.lines().take_while(|line| *line != "}");
    let variants = lines.map(|line| variant(format_args!("{}", line.trim())));
    let variants = variants.filter(|word| word.starts_with(char::is_uppercase));
    let mut shown = Vec::from_iter(shown);
    shown.dedup();
    assert_eq!(shown, Vec::from_iter(variants));
}

#[test]
fn every_cause_of_a_finding() {
    let buffer = object(ObjectKind::Buffer);
    let causes = [
        out_of_bounds(Miss::Near {
            offset: 64,
            object: buffer,
        }),
        BadFree,
        BadCall { address: 0x40 },
        BadJump {
            entry: 5,
            entries: 3,
        },
        BadTexture { handle: 9 },
        BadSurface { handle: 9 },
        WrongGeometry {
            used: Geometry::TwoD,
            actual: Geometry::LayeredTwoD,
        },
        OutsideSurface {
            access: Access::Write,
            place: [-4, 2, 1],
            layout: Layout::of_array(Geometry::LayeredTwoD, [8, 4, 3], 4),
        },
        MisalignedSurface {
            access: Access::Read,
            bytes: 4,
            x: 3,
        },
        StackOverflow {
            function: "_ZN3gpu7descend17h0123456789abcdefE".to_owned(),
            depth: 1025,
        },
        StackLimit {
            function: "descend".to_owned(),
            depth: 4,
            bytes: 1056,
            limit: 1024,
        },
        Misaligned {
            access: Access::Read,
            bytes: 16,
            past: 4,
        },
        race(byte(ObjectKind::Buffer), Distance::Block, false),
        ReadOnlyWritten {
            access: Access::Write,
            byte: byte(ObjectKind::Buffer),
        },
        InFlight {
            access: Access::Read,
            byte: byte(ObjectKind::DynamicShared),
            other: Access::Write,
        },
        NoProxyFence {
            byte: byte(ObjectKind::DynamicShared),
        },
        SumsInFlight {
            used: used(Usage::GlobalStore),
        },
        BadProduct(ProductFault::NoFence),
        BadCopy(CopyFault::BulkSize(24)),
        BadMbarrier(MbarrierFault::WrongBytes {
            expected: 512,
            received: 256,
        }),
        BadCluster(ClusterFault::Exited { block: [0; 3] }),
        PartOfWarp { present: 0xffff },
        Unwritten {
            byte: byte(ObjectKind::DynamicShared),
            used: used(Usage::GlobalStore),
        },
        ShuffledFromAbsentLane {
            lane: 17,
            is_in_mask: false,
            used: used(Usage::Branch),
        },
        MaskNamesAbsentLanes {
            mask: u32::MAX,
            present: 0xffff,
            is_barrier: true,
        },
        MaskOmitsLane {
            mask: 1,
            is_barrier: false,
        },
        MasksDiffer {
            mask: u32::MAX,
            lane: 16,
            other: 0xffff_0000,
            is_barrier: false,
        },
        ExitedBeforeBarrier {
            present: 40,
            threads: 64,
        },
        SafeKernelSkipsBarrier {
            present: 40,
            threads: 64,
        },
        DifferentBarrier { waits_at: at(5, 5) },
        Deadlock,
        Trap,
        Panic {
            message: "assertion `left == right` failed\n  left: 1\n right: 2".to_owned(),
            at: None,
        },
        Assertion {
            condition: "i < n".to_owned(),
            file: "shift.cu".to_owned(),
            line: 7,
        },
        Runaway { budget: 1000 },
        TooManyWaiting {
            resident: 1024,
            blocks: 1025,
            threads: 256,
        },
        FindingCause::Unsupported {
            name: "alloca.u64".to_owned(),
        },
    ];
    assert_covers(
        include_str!("../src/data/cause.rs"),
        "FindingCause",
        causes.iter().map(variant),
    );
    for cause in causes {
        let show = match cause {
            ExitedBeforeBarrier { .. } => Reporter::advice,
            _ => Reporter::finding,
        };
        assert_snapshot!(variant(&cause), show(&Reporter::default(), &finding(cause)));
    }
}

#[test]
fn every_variation_of_a_message() {
    let near = |offset, kind| Miss::Near {
        offset,
        object: object(kind),
    };
    let tile = || ObjectKind::SharedVariable("_ZZ5shiftPjE4tile".to_owned());
    let array = |geometry, size| ObjectKind::Array(Layout::of_array(geometry, size, 4));
    let misses = [
        near(-4, ObjectKind::Named("out".to_owned())),
        near(62, ObjectKind::HeapBlock),
        near(64, tile()),
        near(80, ObjectKind::DynamicShared),
        near(64, ObjectKind::Constant("TABLE".to_owned())),
        near(64, ObjectKind::Stack),
        near(64, ObjectKind::Parameters),
        Miss::Freed(object(ObjectKind::Buffer)),
        Miss::Null,
        Miss::Unallocated,
        Miss::NoVariable,
        Miss::Peer(1),
        Miss::ReadOnly,
        Miss::LocalAtomic,
    ];
    assert_covers(
        include_str!("../src/data/memory.rs"),
        "Miss",
        misses.iter().map(variant),
    );
    let usages = [
        Usage::Address,
        Usage::Branch,
        Usage::Callee,
        Usage::TextureIndex,
        Usage::SurfaceIndex,
        Usage::AtomicOperand,
        Usage::AtomicTarget,
        Usage::BarrierVote,
        Usage::WarpMask,
        Usage::SourceLane,
        Usage::GlobalStore,
        Usage::Printed,
    ];
    assert_covers(
        include_str!("../src/data/cause.rs"),
        "Usage",
        usages.map(variant),
    );
    let shuffled = |usage| ShuffledFromAbsentLane {
        lane: 17,
        is_in_mask: true,
        used: used(usage),
    };
    let races = [
        race(byte(tile()), Distance::Warp, false),
        race(None, Distance::Grid, false),
        race(
            byte(array(Geometry::OneD, [16, 1, 1])),
            Distance::Grid,
            false,
        ),
        race(
            byte(array(Geometry::ThreeD, [1, 1, 9])),
            Distance::Grid,
            false,
        ),
        race(
            byte(array(Geometry::Cube, [2, 2, 6])),
            Distance::Grid,
            false,
        ),
        race(byte(ObjectKind::Buffer), Distance::Grid, true),
    ];
    let lacks = [
        Lack::Acquire,
        Lack::Scope,
        Lack::Atomicity,
        Lack::TileBarrier,
        Lack::ClusterBarrier,
    ];
    assert_covers(
        include_str!("../src/data/cause.rs"),
        "Lack",
        lacks.map(variant),
    );
    let short_of = |lack| {
        let mut cause = race(None, Distance::Block, false);
        if let Race { lacks, .. } = &mut cause {
            *lacks = Some(lack);
        }
        cause
    };
    let copies = [
        CopyFault::SourceSize {
            given: 17,
            bytes: 16,
        },
        CopyFault::BulkSize(24),
        CopyFault::NoMap,
        CopyFault::MisplacedMap,
        CopyFault::Axes { given: 2, axes: 3 },
        CopyFault::Corner { byte: 4 },
    ];
    let mbarriers = [
        MbarrierFault::Uninitialized,
        MbarrierFault::Count(0),
        MbarrierFault::TooManyArrivals {
            arrivals: 2,
            pending: 1,
        },
        MbarrierFault::MissingArrivals {
            pending: 1,
            count: 33,
        },
        MbarrierFault::WrongBytes {
            expected: 512,
            received: 256,
        },
    ];
    let faults = include_str!("../src/data/asynchronous.rs");
    assert_covers(faults, "CopyFault", copies.map(variant));
    assert_covers(faults, "MbarrierFault", mbarriers.map(variant));
    let products = [
        ProductFault::Overwritten { is_sum: false },
        ProductFault::NoFence,
    ];
    assert_covers(faults, "ProductFault", products.map(variant));
    let block = [0; 3];
    let clusters = [
        ClusterFault::NotStarted { block },
        ClusterFault::Exited { block },
        ClusterFault::FillsEarly {
            block,
            other: Access::Read,
        },
        ClusterFault::OtherBlock { block },
        ClusterFault::NoSuchRank { blocks: 2 },
        ClusterFault::DistantMbarrier,
        ClusterFault::ArrivesTwice,
        ClusterFault::WaitsWithoutArriving,
    ];
    let faults = include_str!("../src/data/cluster.rs");
    assert_covers(faults, "ClusterFault", clusters.map(variant));
    let causes = (misses.map(out_of_bounds).into_iter())
        .chain(usages.map(shuffled))
        .chain(races)
        .chain(lacks.map(short_of))
        .chain(copies.map(BadCopy))
        .chain(mbarriers.map(BadMbarrier))
        .chain(products.map(BadProduct))
        .chain(clusters.map(BadCluster));
    let limits = [
        Limit::Output(8 << 20),
        Limit::Findings(100),
        Limit::Barriers,
    ];
    let lines =
        (causes.map(|cause| finding(cause).message)).chain(limits.map(|limit| limit.to_string()));
    assert_snapshot!(Vec::from_iter(lines).join("\n"));
}

#[test]
fn a_barrier_is_offered_only_for_a_race_within_a_block() {
    let remedy = |distance| finding(race(None, distance, false)).remedy();
    assert!(remedy(Distance::Block).contains("a barrier between"));
    assert!(remedy(Distance::Grid).contains("blocks share no barrier"));
}

#[test]
fn a_race_shows_both_accesses_in_the_source_or_else_in_the_ptx() {
    let mut finding = finding(race(
        byte(ObjectKind::DynamicShared),
        Distance::Block,
        false,
    ));
    (finding.space, finding.address, finding.count) = (Some(Space::Shared), Some(8), 31);
    let other = OtherAccess {
        access: Access::Read,
        block: [1, 0, 0],
        thread: [2, 0, 0],
        source: at(4, 19).source,
        ptx_line: 38,
        instruction: "ld.global.u32 %r1, [%rd1+4]".to_owned(),
    };
    finding.other = Some(other.clone());
    assert_snapshot!("race_in_source", Reporter::default().finding(&finding));
    assert_snapshot!("race_in_short", finding.to_string());
    (finding.source, finding.other) = (
        None,
        Some(OtherAccess {
            source: None,
            ..other
        }),
    );
    assert_snapshot!("race_in_ptx", Reporter::default().finding(&finding));
}

#[test]
fn every_cause_of_a_host_finding() {
    let before = |work, wrote| HostCause::BeforeWork { work, wrote };
    let side = |work, stream, access| {
        Box::new(explain::StreamAccess {
            place: (stream > 0).then(|| (at(4, 19), String::new())),
            queued_at: at(3, 5).source.filter(|_| stream == 0),
            work,
            stream: explain::StreamName {
                number: stream,
                ..Default::default()
            },
            access,
        })
    };
    let causes = [
        before(QueuedWork::Kernel("shift".to_owned()), true),
        before(QueuedWork::Copy, false),
        before(QueuedWork::Memset, true),
        HostCause::WhileGpuHadIt,
        HostCause::Race {
            earlier: side(QueuedWork::Kernel("shift".to_owned()), 1, Access::Read),
            later: side(QueuedWork::Memset, 0, Access::Write),
        },
        HostCause::Unwritten { bytes: 12 },
    ];
    assert_covers(
        include_str!("../src/data/host.rs"),
        "HostCause",
        causes.iter().map(variant),
    );
    let within = Allocated {
        kind: AllocationKind::Managed,
        bytes: 256,
    };
    let shown = causes.map(|cause| {
        let source = at(4, 5)
            .source
            .filter(|_| cause != HostCause::WhileGpuHadIt);
        let mut finding = HostFinding::new(cause, 0x1014, true, Some((within, 20)));
        finding.source = source;
        Reporter::default().host_finding(&finding)
    });
    assert_snapshot!(shown.join("\n\n"));
}

fn instruction() -> InstructionCounts {
    InstructionCounts {
        ptx_line: 38,
        text: String::new(),
        source: at(4, 19).source,
        counts: Counts::default(),
        worst_request: None,
    }
}

/// A space, a cost, the ideal cost, and the address of each lane.
type Made = (Space, u32, u32, fn(u64) -> u64);

/// The one cost of a launch that makes one request, or with `None` takes branches.
fn cost(request: Option<Made>) -> Cost {
    let mut counts = Counts::default();
    match request {
        Some((Space::Shared, cost, ideal, _)) => {
            (counts.shared_load_wavefronts, counts.bank_conflicts) =
                (cost.into(), (cost - ideal).into());
        }
        Some((Space::Constant, cost, ideal, _)) => {
            (counts.constant_requests, counts.constant_loads) = (cost.into(), ideal.into());
        }
        Some((_, cost, ideal, _)) => {
            (counts.global_load_sectors, counts.global_load_sectors_ideal) =
                (cost.into(), ideal.into());
        }
        None => (counts.branches, counts.divergent_branches) = (8, 6),
    }
    let mut report = Report::default();
    report.instructions.push(InstructionCounts {
        counts,
        worst_request: request.map(|(space, cost, ideal, address)| Request {
            space,
            access: Access::Read,
            bytes_per_lane: 4,
            addresses: std::array::from_fn(|lane| Some(address(lane as u64))),
            cost,
            ideal,
            block: [0; 3],
            warp: 0,
        }),
        ..instruction()
    });
    costly_lines(&report).remove(0)
}

#[test]
fn every_pattern_of_a_cost() {
    let of = |pattern, spent, ideal| Cost::new(pattern, &instruction(), spent, ideal);
    let mut array = of(CostPattern::Local { bytes: 256 }, 4096, 0);
    array.name_array("sums".to_owned());
    array.share = Some(0.62);
    let costs = [
        of(
            CostPattern::BankStride {
                ways: 32,
                words: 32,
                padded: 33,
            },
            32,
            1,
        ),
        cost(Some((Space::Shared, 32, 1, |lane| 128 * lane))),
        cost(Some((Space::Shared, 32, 1, |_| 0))),
        cost(Some((Space::Shared, 8, 1, |lane| 4 * lane * lane))),
        cost(Some((Space::Global, 32, 4, |lane| 256 * lane))),
        cost(Some((Space::Global, 5, 4, |lane| 4 + 4 * lane))),
        cost(Some((Space::Global, 29, 4, |lane| 4 * lane * lane))),
        of(
            CostPattern::ScatteredWrite {
                sectors: Sectors {
                    spent: 29,
                    ideal: 4,
                },
            },
            29,
            4,
        ),
        cost(Some((Space::Constant, 32, 1, |lane| 4 * lane))),
        cost(None),
        array,
        of(
            CostPattern::Reloaded {
                times: 256,
                is_shared: false,
            },
            1 << 20,
            1 << 12,
        ),
        of(CostPattern::Contended { is_shared: false }, 4096, 0),
        of(
            CostPattern::Divided {
                instructions: 85,
                is_float: false,
            },
            128,
            0,
        ),
    ];
    let patterns = costs.iter().map(|cost| variant(cost.pattern));
    assert_covers(include_str!("../src/pattern.rs"), "CostPattern", patterns);
    for cost in costs {
        assert_snapshot!(variant(cost.pattern), Reporter::default().cost(&cost));
    }
}
