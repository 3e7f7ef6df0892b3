// The twins of gpu/src/add.rs. A Rust slice is a pointer and a length.
#include "element.cuh"

extern "C" __global__ void vector_add(const int* __restrict__ a, size_t len,
                                      const int* __restrict__ b, size_t, int* __restrict__ c) {
    size_t i = grid_thread();
    if (i < len) {
        c[i] = plus(a[i], b[i]);
    }
}

extern "C" __global__ void vector_add_f32(const float* __restrict__ a, size_t len,
                                          const float* __restrict__ b, size_t, float* __restrict__ c) {
    size_t i = grid_thread();
    if (i < len) {
        c[i] = a[i] + b[i];
    }
}

template <class T> __device__ inline void add_four(const T* a, const T* b, T* c, size_t len) {
    size_t thread = grid_thread(), first = 4 * thread;
    if (__builtin_expect((uintptr_t(a) | uintptr_t(b) | uintptr_t(c)) % 16 == 0 && first + 4 <= len, true)) {
        Four<T> x = __ldg(reinterpret_cast<const Four<T>*>(a) + thread);
        Four<T> y = __ldg(reinterpret_cast<const Four<T>*>(b) + thread);
        reinterpret_cast<Four<T>*>(c)[thread] = plus_four(x, y);
    } else {
#pragma unroll
        for (int n = 0; n < 4; n++) {
            if (first + n < len) c[first + n] = plus(a[first + n], b[first + n]);
        }
    }
}

extern "C" __global__ void add_tuned(const int* __restrict__ a, size_t len,
                                     const int* __restrict__ b, size_t, int* __restrict__ c) {
    add_four(a, b, c, len);
}

extern "C" __global__ void add_tuned_f32(const float* __restrict__ a, size_t len,
                                         const float* __restrict__ b, size_t, float* __restrict__ c) {
    add_four(a, b, c, len);
}
