// The twins of gpu/src/transpose.rs.
#include "element.cuh"

constexpr unsigned TILE = 32;
constexpr unsigned BLOCK_ROWS = 8;

template <unsigned WIDTH>
__device__ inline void transpose(const float* input, float* output, size_t rows, size_t columns) {
    __shared__ float tile[TILE][WIDTH];
    unsigned tiles_across = max(unsigned((columns + TILE - 1) / TILE), 1u);
    size_t top = size_t(blockIdx.x / tiles_across) * TILE;
    size_t left = size_t(blockIdx.x % tiles_across) * TILE;
    unsigned x = threadIdx.x;

#pragma unroll
    for (unsigned n = 0; n < TILE; n += BLOCK_ROWS) {
        unsigned y = threadIdx.y + n;
        if (top + y < rows && left + x < columns) tile[y][x] = __ldg(input + (top + y) * columns + left + x);
    }
    __syncthreads();
#pragma unroll
    for (unsigned n = 0; n < TILE; n += BLOCK_ROWS) {
        unsigned y = threadIdx.y + n;
        if (left + y < columns && top + x < rows) output[(left + y) * rows + top + x] = tile[x][y];
    }
}

extern "C" __global__ void __launch_bounds__(TILE * BLOCK_ROWS)
transpose_conflicting(const float* __restrict__ input, size_t, float* __restrict__ output, size_t rows, size_t columns) {
    transpose<TILE>(input, output, rows, columns);
}

extern "C" __global__ void __launch_bounds__(TILE * BLOCK_ROWS)
transpose_padded(const float* __restrict__ input, size_t, float* __restrict__ output, size_t rows, size_t columns) {
    transpose<TILE + 1>(input, output, rows, columns);
}
