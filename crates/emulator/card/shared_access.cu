// Makes one warp's shared store or atomic for each line of input, a launch each, for ncu to count.
// A line is `access,bytes_per_lane,count,32 element indices`. An index of -1 is an inactive lane.

#include <cstdio>
#include <cstring>

struct Indices { int lane[32]; };

#define KERNEL(name, bytes, code)                                                                  \
    __global__ void name(Indices indices, unsigned *out) {                                         \
        __shared__ __align__(128) char tile[40960];                                                \
        int index = indices.lane[threadIdx.x];                                                     \
        unsigned address = __cvta_generic_to_shared(tile) + index * bytes, value = threadIdx.x;    \
        if (index >= 0) asm volatile(code : "+r"(value) : "r"(address) : "memory");                \
        out[threadIdx.x] = value;                                                                  \
    }

KERNEL(shared_store_1, 1, "st.volatile.shared.b8 [%1], %0;")
KERNEL(shared_store_2, 2, "st.volatile.shared.b16 [%1], %0;")
KERNEL(shared_store_4, 4, "st.volatile.shared.b32 [%1], %0;")
KERNEL(shared_store_8, 8, "st.volatile.shared.v2.b32 [%1], {%0, %1};")
KERNEL(shared_store_16, 16, "st.volatile.shared.v4.b32 [%1], {%0, %1, %0, %1};")
KERNEL(shared_atomic_4, 4, "atom.shared.add.u32 %0, [%1], %0;")
KERNEL(shared_atomic_8, 8, "{ .reg .b64 v; cvt.u64.u32 v, %0; atom.shared.exch.b64 v, [%1], v; cvt.u32.u64 %0, v; }")
KERNEL(shared_max_4, 4, "red.shared.max.u32 [%1], %0;")
KERNEL(shared_cas_4, 4, "atom.shared.cas.b32 %0, [%1], %0, %1;")
KERNEL(shared_increment_4, 4, "red.shared.add.u32 [%1], 1;")
KERNEL(shared_float_add_4, 4, "atom.shared.add.f32 %0, [%1], 1.0;")

#define ENTRY(name) {#name, name}
const struct { const char *name; void (*kernel)(Indices, unsigned *); } KERNELS[] = {
    ENTRY(shared_store_1), ENTRY(shared_store_2), ENTRY(shared_store_4), ENTRY(shared_store_8),
    ENTRY(shared_store_16), ENTRY(shared_atomic_4), ENTRY(shared_atomic_8), ENTRY(shared_max_4),
    ENTRY(shared_cas_4), ENTRY(shared_increment_4), ENTRY(shared_float_add_4),
};

int main() {
    unsigned *out;
    cudaMalloc(&out, 32 * sizeof *out);
    char access[32], name[48];
    int bytes;
    while (scanf(" %31[^,],%d,%*d,", access, &bytes) == 2) {
        Indices indices;
        for (int &index : indices.lane)
            if (scanf("%d", &index) != 1) return 2;
        snprintf(name, sizeof name, "%s_%d", access, bytes);
        for (const auto &entry : KERNELS)
            if (!strcmp(entry.name, name)) entry.kernel<<<1, 32>>>(indices, out);
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
