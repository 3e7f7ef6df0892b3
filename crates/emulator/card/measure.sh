#!/usr/bin/env bash
# Measures a real card again, for the emulator's fixtures and for the table in docs/emulator.md.
# Needs an H100 or newer, nvcc and ncu. It uses plain device memory only.
set -euo pipefail
cd "$(dirname "$0")/../../.."
export GPULAB_MANAGED=off
fixtures=crates/emulator/tests/fixtures
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

profile() {
    ncu --clock-control none --csv --page raw --print-units base --log-file "$work/ncu.csv" --metrics "$@"
}

cargo build -p emulator --example record_card
target/debug/examples/record_card run "$work/answers"
target/debug/examples/record_card differ "$work/answers"
target/debug/examples/record_card fixture "$work/answers" > "$fixtures/h200-answers.tsv"

nvcc -arch=native crates/emulator/card/shared_access.cu -o "$work/shared_access"
wavefronts=l1tex__data_pipe_lsu_wavefronts_mem_shared_op
tail -n +2 "$fixtures/h200-shared-writes.csv" | profile "${wavefronts}_st.sum,${wavefronts}_atom.sum" "$work/shared_access"
python3 - "$work/ncu.csv" "$fixtures/h200-shared-writes.csv" "$wavefronts" <<'PYTHON'
import csv, sys
profile, fixture, metric = sys.argv[1:]
launches = list(csv.DictReader(line for line in open(profile) if not line.startswith("==")))[1:]
header, *rows = csv.reader(open(fixture))
for row, launch in zip(rows, launches, strict=True):
    row[2] = launch[metric + ("_st.sum" if row[0] == "shared_store" else "_atom.sum")]
csv.writer(open(fixture, "w"), lineterminator="\n").writerows([header, *rows])
PYTHON

cargo build -p driver --example record_tensor
target/debug/examples/record_tensor run "$work/tensor"
target/debug/examples/record_tensor differ "$work/tensor"
ncu --csv --print-units base --metrics l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum \
    target/debug/examples/record_tensor count > "$work/conflicts.csv"
target/debug/examples/record_tensor fixture "$work/tensor" "$work/conflicts.csv" > crates/driver/tests/driver/h100-tensor.tsv

cargo build -p cpu --example kernel_counts
metrics=$(grep -oE '"(l1tex__|memory_l1_|idc__|smsp__)[a-z0-9_.]+"' cpu/examples/kernel_counts.rs | tr -d '"' | paste -sd,)
profile "$metrics" target/debug/examples/kernel_counts
target/debug/examples/kernel_counts "$work/ncu.csv"
