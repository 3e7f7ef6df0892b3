// The twins of gpu/src/sum.rs and sum_tuned.rs.
#include "element.cuh"

constexpr unsigned THREADS = 256;
constexpr unsigned LANES = 32;

__device__ inline int own_element(const int* values, size_t len) {
    size_t i = grid_thread();
    return i < len ? values[i] : 0;
}

__device__ inline int* load_tile(const int* values, size_t len) {
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = own_element(values, len);
    __syncthreads();
    return tile;
}

extern "C" __global__ void __launch_bounds__(THREADS)
sum_divergent(const int* __restrict__ values, size_t len, int* __restrict__ sums) {
    int* tile = load_tile(values, len);
    unsigned t = threadIdx.x;
#pragma unroll
    for (unsigned stride = 1; stride < THREADS; stride *= 2) {
        if (t % (2 * stride) == 0) tile[t] = plus(tile[t], tile[t + stride]);
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = tile[0];
}

extern "C" __global__ void __launch_bounds__(THREADS)
sum_strided(const int* __restrict__ values, size_t len, int* __restrict__ sums) {
    int* tile = load_tile(values, len);
    unsigned t = threadIdx.x;
#pragma unroll
    for (unsigned stride = 1; stride < THREADS; stride *= 2) {
        unsigned i = 2 * stride * t;
        if (i < THREADS) tile[i] = plus(tile[i], tile[i + stride]);
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = tile[0];
}

extern "C" __global__ void __launch_bounds__(THREADS)
sum_sequential(const int* __restrict__ values, size_t len, int* __restrict__ sums) {
    int* tile = load_tile(values, len);
    unsigned t = threadIdx.x;
#pragma unroll
    for (unsigned half = THREADS / 2; half > 0; half /= 2) {
        if (t < half) {
            tile[t] = plus(tile[t], tile[t + half]);
        }
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = tile[0];
}

template <unsigned BLOCK, class T> __device__ inline T block_sum(T value) {
    __shared__ __align__(16) T warp_sums[BLOCK / LANES];
#pragma unroll
    for (unsigned distance = 16; distance > 0; distance /= 2) {
        value = plus(value, __shfl_down_sync(0xffffffff, value, distance));
    }
    if (threadIdx.x % LANES == 0) warp_sums[threadIdx.x / LANES] = value;
    __syncthreads();
    T total = 0;
    if (threadIdx.x == 0) {
#pragma unroll
        for (unsigned warp = 0; warp < BLOCK / LANES; warp++) total = plus(total, warp_sums[warp]);
    }
    return total;
}

extern "C" __global__ void __launch_bounds__(THREADS)
sum_shuffle(const int* __restrict__ values, size_t len, int* __restrict__ sums) {
    int total = block_sum<THREADS>(own_element(values, len));
    if (threadIdx.x == 0) sums[blockIdx.x] = total;
}

constexpr unsigned TUNED_THREADS = 512;
constexpr unsigned LOADS_IN_FLIGHT = 4;
constexpr uint64_t POSTED = 1ull << 32;

template <class T> __device__ inline T add_share(const T* values, size_t len, size_t threads) {
    size_t head = min(size_t(-uintptr_t(values) % 16 / 4), len);
    auto fours = reinterpret_cast<const Four<T>*>(values + head);
    size_t count = (len - head) / 4;

    Four<T> sums = {0, 0, 0, 0};
    size_t next = size_t(blockIdx.x) * TUNED_THREADS * LOADS_IN_FLIGHT + threadIdx.x;
#pragma unroll 1
    for (; next + (LOADS_IN_FLIGHT - 1) * TUNED_THREADS < count; next += threads * LOADS_IN_FLIGHT) {
        Four<T> loaded[LOADS_IN_FLIGHT];
#pragma unroll
        for (unsigned n = 0; n < LOADS_IN_FLIGHT; n++) loaded[n] = __ldg(fours + next + n * TUNED_THREADS);
#pragma unroll
        for (unsigned n = 0; n < LOADS_IN_FLIGHT; n++) sums = plus_four(sums, loaded[n]);
    }
#pragma unroll 1
    for (; next < count; next += TUNED_THREADS) sums = plus_four(sums, __ldg(fours + next));

    T sum = plus(plus(plus(sums.x, sums.y), sums.z), sums.w);
    size_t t = grid_thread();
    if (t < len - 4 * count) sum = plus(sum, __ldg(values + (t < head ? t : t + 4 * count)));
    return sum;
}

template <class T> __device__ inline T collect(volatile uint64_t* slots, unsigned workers) {
    T sum = 0;
#pragma unroll 1
    for (unsigned worker = threadIdx.x; worker < workers; worker += TUNED_THREADS) {
        uint64_t posted = 0;
        while (posted == 0) posted = slots[worker];
        slots[worker] = 0;
        sum = plus(sum, from_bits<T>(unsigned(posted)));
    }
    return sum;
}

template <class T>
__device__ inline void whole_sum(const T* values, size_t len, volatile uint64_t* slots, T* total) {
    unsigned workers = gridDim.x - 1;
    bool is_worker = blockIdx.x < workers;
    T share = is_worker ? add_share(values, len, size_t(workers) * TUNED_THREADS) : collect<T>(slots, workers);
    T sum = block_sum<TUNED_THREADS>(share);
    if (threadIdx.x == 0) {
        if (is_worker) {
            slots[blockIdx.x] = POSTED | to_bits(sum);
        } else {
            *total = sum;
        }
    }
}

extern "C" __global__ void __launch_bounds__(TUNED_THREADS)
sum_tuned(const int* __restrict__ values, size_t len, uint64_t* slots, int* total) {
    whole_sum(values, len, slots, total);
}

extern "C" __global__ void __launch_bounds__(TUNED_THREADS)
sum_tuned_f32(const float* __restrict__ values, size_t len, uint64_t* slots, float* total) {
    whole_sum(values, len, slots, total);
}
