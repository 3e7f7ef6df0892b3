// The twins of gpu/src/scan.rs. Signed overflow is undefined in C++, so they add with `plus`.
#include "four.cuh"

namespace scan {

constexpr unsigned EVERY_LANE = 0xffffffff;
constexpr unsigned THREADS = 256, WARPS = THREADS / 32, RUNS = 8, SPACING = 4;
constexpr uint64_t OWN = 1ull << 32, RUNNING = 1ull << 33;

__device__ inline int warp_scan(int value) {
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        int below = __shfl_up_sync(EVERY_LANE, value, distance);
        if (threadIdx.x % 32 >= distance) value = plus(value, below);
    }
    return value;
}

// The total of the first `warps`.
__device__ inline int total_of(const int* warp_totals, unsigned warps) {
    int total = 0;
#pragma unroll
    for (unsigned warp = 0; warp < WARPS; warp++) total = plus(total, warp < warps ? warp_totals[warp] : 0);
    return total;
}

extern "C" __global__ void __launch_bounds__(THREADS)
scan_by_blocks(const int* __restrict__ values, size_t len, const int* __restrict__ totals, size_t, int* __restrict__ out) {
    __shared__ int warp_totals[WARPS];
    size_t i = grid_thread();
    int sum = warp_scan(i < len ? values[i] : 0);
    if (threadIdx.x % 32 == 31) warp_totals[threadIdx.x / 32] = sum;
    __syncthreads();
    int before = plus(blockIdx.x > 0 ? totals[blockIdx.x - 1] : 0, total_of(warp_totals, threadIdx.x / 32));
    if (i < len) out[i] = plus(before, sum);
}

__device__ inline int look_back(volatile uint64_t* slots, unsigned tile, int own_total) {
    unsigned lane = threadIdx.x;
    if (lane == 0) slots[SPACING * tile] = OWN | to_bits(own_total);
    int before = 0;
    for (unsigned unread = tile;; unread -= 32) {
        uint64_t posted = RUNNING;
        if (lane < unread) {
            do posted = slots[SPACING * (unread - 1 - lane)];
            while (posted == 0);
        }
        unsigned running = __ballot_sync(EVERY_LANE, (posted & RUNNING) != 0);
        int share = lane <= unsigned(__ffs(running) - 1) ? int(posted) : 0;
#pragma unroll
        for (unsigned bits = 1; bits < 32; bits *= 2) share = plus(share, __shfl_xor_sync(EVERY_LANE, share, bits));
        before = plus(before, share);
        if (running != 0) break;
    }
    if (lane == 0) slots[SPACING * tile] = RUNNING | to_bits(plus(before, own_total));
    return before;
}

extern "C" __global__ void __launch_bounds__(THREADS, 4)
scan_tuned(const int* __restrict__ values, size_t len, int* __restrict__ out, uint64_t* slots, size_t,
           unsigned long long* started) {
    __shared__ unsigned shared_tile;
    __shared__ int warp_totals[WARPS], before_tile;
    if (threadIdx.x == 0) shared_tile = atomicAdd(started, 1ull);
    __syncthreads();
    unsigned tile = shared_tile, warp = threadIdx.x / 32, lane = threadIdx.x % 32;

    size_t first = size_t(tile) * (4 * RUNS * THREADS) + 4 * (warp * RUNS * 32 + lane);
    int runs[RUNS][4], warp_total = 0;
    load_runs(runs, values, len, first, 4 * 32, 0);
#pragma unroll
    for (auto& run : runs) {
        int own = plus(plus(run[0], run[1]), plus(run[2], run[3]));
        int inclusive = warp_scan(own);
        int sum = int(to_bits(warp_total) + to_bits(inclusive) - to_bits(own));
#pragma unroll
        for (int& value : run) value = sum = plus(sum, value);
        warp_total = plus(warp_total, __shfl_sync(EVERY_LANE, inclusive, 31));
    }

    if (lane == 0) warp_totals[warp] = warp_total;
    __syncthreads();
    if (warp == 0) {
        int before = look_back(slots, tile, total_of(warp_totals, WARPS));
        if (lane == 0) before_tile = before;
    }
    __syncthreads();

    int before = plus(before_tile, total_of(warp_totals, warp));
#pragma unroll
    for (unsigned n = 0; n < 4 * RUNS; n++) runs[n / 4][n % 4] = plus(before, runs[n / 4][n % 4]);
    store_runs(runs, out, len, first, 4 * 32);
}

}  // namespace scan
