#!/usr/bin/env python3
"""sanitize.py FOLDER [SECONDS]: runs FOLDER/cases.json on a card under compute-sanitizer's four tools.

It writes FOLDER/sanitizer.json, which `mutate score` reads, and the tools' logs beside it. A process takes seconds to
start under the sanitizer, so each runs many faults, and each fault's kernel gets a name that tells the reports apart.
It uses plain device memory only.
"""
import ctypes
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

TOOLS = {
    "memcheck": ["--padding", "256", "--destroy-on-device-error", "kernel"],
    "racecheck": [],
    "initcheck": [],
    "synccheck": ["--destroy-on-device-error", "kernel"],
}
# A launch that takes longer is taken to hang.
PATIENCE_SECONDS = 15


def text_of(case: dict, job: str) -> str:
    lines, fault = case["ptx"].split("\n"), job.split("_")[1]
    if fault != "none":
        mutant = case["mutants"][int(fault)]
        lines[mutant["line"] - 1] = lines[mutant["line"] - 1].replace(mutant["old"], mutant["new"], 1)
    return re.sub(rf"\.entry {case['kernel']}\b", f".entry mutant_{job}_", "\n".join(lines))


def work(folder: Path, diary: Path, jobs: list[str]) -> None:
    """Launches each job, and notes in `diary` how far it got. It stops at the first launch that fails."""
    cases, cuda = json.loads((folder / "cases.json").read_text()), ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments) -> None:
        if status := getattr(cuda, name)(*arguments):
            sys.exit(f"{name} failed with error {status}")

    def note(*words) -> None:
        with diary.open("a") as file:
            print(*words, file=file)

    context = c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)
    for job in jobs:
        case, module, function = cases[int(job.split("_")[0])], c_void_p(), c_void_p()
        note("load", job)
        call("cuModuleLoadData", byref(module), text_of(case, job).encode())
        call("cuModuleGetFunction", byref(function), module, f"mutant_{job}_".encode())
        call("cuFuncSetAttribute", function, 8, case["shared"])  # MAX_DYNAMIC_SHARED_SIZE_BYTES, for more than 48 KiB
        for name, data in case["symbols"]:
            address = c_uint64()
            call("cuModuleGetGlobal_v2", byref(address), None, module, name.encode())
            call("cuMemcpyHtoD_v2", address, bytes(data), c_size_t(len(data)))
        parameters, buffers = bytearray(case["parameters"]), []
        for buffer in case["buffers"]:
            address, size = c_uint64(), c_size_t(len(buffer["bytes"]))
            call("cuMemAlloc_v2", byref(address), size)
            note("buffer", job, address.value, size.value)
            buffers.append((address, size))
            if buffer["is_uploaded"]:
                call("cuMemcpyHtoD_v2", address, bytes(buffer["bytes"]), size)
            passed = c_uint64(address.value)
            if buffer["is_texture"]:
                # A CUDA_RESOURCE_DESC of linear memory with one signed 32-bit channel, and a CUDA_TEXTURE_DESC to read integers.
                resource = (c_uint64 * 18)(2, address.value, 0x0A | 1 << 32, size.value)
                call("cuTexObjectCreate", byref(passed), resource, (ctypes.c_uint32 * 26)(0, 0, 0, 0, 1), None)
            argument = passed.value.to_bytes(8, "little")
            if buffer["map"]:
                (columns, tile_rows), room = buffer["map"], ctypes.create_string_buffer(256)
                aligned = ctypes.addressof(room) + 127 & -128
                sides, pitch = (c_uint64 * 2)(columns, size.value // 2 // columns), (c_uint64 * 1)(2 * columns)
                tile, steps = (ctypes.c_uint32 * 2)(64, tile_rows), (ctypes.c_uint32 * 2)(1, 1)
                # Two axes of bf16, with the 128-byte swizzle.
                call("cuTensorMapEncodeTiled", c_void_p(aligned), 9, 2, address, sides, pitch, tile, steps, 0, 3, 0, 0)
                argument = ctypes.string_at(aligned, 128)
            parameters[buffer["at"] : buffer["at"] + len(argument)] = argument
        packed = ctypes.create_string_buffer(bytes(parameters))
        pointers = (c_void_p * len(case["offsets"]))(*(ctypes.addressof(packed) + offset for offset in case["offsets"]))
        note("launch", job)
        signal.alarm(PATIENCE_SECONDS)
        status = cuda.cuLaunchKernel(function, *case["grid"], *case["block"], case["shared"], None, pointers, None)
        status = status or cuda.cuCtxSynchronize()
        signal.alarm(0)
        if status:
            return note("failed", job, status)
        for address, size in buffers:
            call("cuMemcpyDtoH_v2", ctypes.create_string_buffer(size.value), address, size)
        call("cuModuleUnload", module)
        note("done", job)


def blamed(log: str, diary: list[list[str]]) -> set[str]:
    """The jobs that a log names, by their kernels or, for a copy to the host, by their buffers."""
    jobs = set(re.findall(r"mutant_(\d+_\w+?)_", log))
    copied = {int(address, 16) for address in re.findall(r"Host API memory access error at host access to (0x\w+)", log)}
    buffers = [(line[1], int(line[2]), int(line[3])) for line in diary if line[0] == "buffer"]
    return jobs | {job for job, start, size in buffers if any(start <= address < start + size for address in copied)}


def sanitize(folder: Path, number: int, jobs: list[str], deadline: float) -> dict[str, list[str]]:
    """What complained of each job. One that some tool did not get to is left out, unless another caught it."""
    complaints, unfinished = {job: [] for job in jobs}, set()
    for tool, flags in TOOLS.items():
        # An access out of bounds would only end the other tools' processes.
        rest = [job for job in jobs if not {"memcheck", "failure", "hang"} & set(complaints[job])]
        while rest and time.monotonic() < deadline:
            stem = folder / "logs" / f"{tool}-{number}-{len(rest)}"
            log, notes = stem.with_suffix(".log"), stem.with_suffix(".txt")
            notes.write_text("")
            command = ["timeout", str(deadline - time.monotonic() + 1), "compute-sanitizer", "--tool", tool, *flags]
            command += ["--print-limit", "0", "--show-backtrace", "no", sys.executable, __file__, "work", folder, notes, *rest]
            with log.open("w") as output:
                subprocess.run(command, stdout=output, stderr=subprocess.STDOUT)
            diary = [line.split() for line in notes.read_text().splitlines()]
            for job in blamed(log.read_text(errors="replace"), diary):
                complaints[job].append(tool)
            if not diary:
                break
            step, job = diary[-1][:2]
            if step == "failed" or step == "launch" and time.monotonic() < deadline:
                complaints[job].append("failure" if step == "failed" else "hang")
            elif step != "done":
                unfinished.add(job)
            rest = rest[rest.index(job) + 1 :]
        unfinished.update(rest)
    return {job: tools for job, tools in complaints.items() if tools or job not in unfinished}


def main(folder: Path, seconds: float) -> None:
    if "--initcheck-address-space" in subprocess.run(["compute-sanitizer", "--help"], capture_output=True, text=True).stdout:
        TOOLS["initcheck"] += ["--initcheck-address-space", "all"]
    (folder / "logs").mkdir(exist_ok=True)
    jobs = []
    for number, case in enumerate(json.loads((folder / "cases.json").read_text())):
        jobs += [f"{number}_none"] + [f"{number}_{index}" for index, mutant in enumerate(case["mutants"]) if not mutant["hangs"]]
    workers, deadline = min(os.cpu_count() or 1, 12), time.monotonic() + seconds
    with ThreadPoolExecutor(workers) as pool:
        parts = pool.map(lambda number: sanitize(folder, number, jobs[number::workers], deadline), range(workers))
    results = {job: tools for part in parts for job, tools in part.items()}
    (folder / "sanitizer.json").write_text(json.dumps(results))
    print(f"{len(results)} of {len(jobs)} launches were checked, with {TOOLS}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    elif sys.argv[1] == "work":
        work(Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
    else:
        main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 600)
