// The kernels of kernels.rs, as plainly in CUDA C++. A Rust slice is a pointer and a size_t here.
#include <cuda_fp16.h>
#include <stdint.h>

#define IN const float* __restrict__

#include "atomics.cuh"
#include "integers.cuh"
#include "maths.cuh"
#include "products.cuh"
#include "searches.cuh"
#include "sequences.cuh"
#include "stencils.cuh"
