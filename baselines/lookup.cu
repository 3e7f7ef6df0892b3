// The twins of gpu/src/lookup.rs.
#include "element.cuh"

constexpr unsigned TABLE_LEN = 256;

__constant__ int LOOKUP_TABLE[TABLE_LEN];

template <class Entry>
__device__ inline void look_up_one(const unsigned* keys, size_t len, int* out, Entry entry) {
    size_t i = grid_thread();
    if (i < len) out[i] = entry(__ldg(keys + i) % TABLE_LEN);
}

template <class Entry>
__device__ inline void look_up_four(const unsigned* keys, size_t len, int* out, Entry entry) {
    size_t thread = grid_thread(), first = 4 * thread;
    if (__builtin_expect(is_aligned_for_four(keys) && is_aligned_for_four(out) && first + 4 <= len, true)) {
        uint4 four = __ldg(reinterpret_cast<const uint4*>(keys) + thread);
        reinterpret_cast<int4*>(out)[thread] = {entry(four.x % TABLE_LEN), entry(four.y % TABLE_LEN),
                                                entry(four.z % TABLE_LEN), entry(four.w % TABLE_LEN)};
    } else {
#pragma unroll
        for (int n = 0; n < 4; n++) {
            if (first + n < len) out[first + n] = entry(__ldg(keys + first + n) % TABLE_LEN);
        }
    }
}

extern "C" __global__ void lookup_constant(const unsigned* __restrict__ keys, size_t len, int* __restrict__ out) {
    look_up_one(keys, len, out, [](unsigned slot) { return LOOKUP_TABLE[slot]; });
}

extern "C" __global__ void lookup_constant_wide(const unsigned* __restrict__ keys, size_t len, int* __restrict__ out) {
    look_up_four(keys, len, out, [](unsigned slot) { return LOOKUP_TABLE[slot]; });
}

extern "C" __global__ void __launch_bounds__(TABLE_LEN)
lookup_shared(const unsigned* __restrict__ keys, size_t len, int* __restrict__ out, const int* __restrict__ table) {
    __shared__ int copy[TABLE_LEN];
    copy[threadIdx.x] = table[threadIdx.x];
    __syncthreads();
    look_up_one(keys, len, out, [&](unsigned slot) { return copy[slot]; });
}

extern "C" __global__ void lookup_read_only(const unsigned* __restrict__ keys, size_t len, int* __restrict__ out,
                                            const int* __restrict__ table) {
    look_up_one(keys, len, out, [=](unsigned slot) { return __ldg(table + slot); });
}

extern "C" __global__ void lookup_texture(const unsigned* __restrict__ keys, size_t len, int* __restrict__ out,
                                          cudaTextureObject_t table) {
    look_up_one(keys, len, out, [=](unsigned slot) { return tex1Dfetch<int>(table, slot); });
}

extern "C" __global__ void lookup_tuned(const unsigned* __restrict__ keys, size_t len, int* __restrict__ out,
                                        const int* __restrict__ table) {
    look_up_four(keys, len, out, [=](unsigned slot) { return __ldg(table + slot); });
}
