"""Prints the CPU seconds that Numba's CUDA simulator takes for a 65,536-thread vector add."""

import os
import time

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

import numpy as np
from numba import cuda


@cuda.jit
def add(a, b, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] + b[i]


a = np.arange(65536, dtype=np.int32)
b = 3 * a
c = np.zeros_like(a)
start = time.process_time()
add[256, 256](a, b, c)
seconds = time.process_time() - start
assert (c == a + b).all()
print(seconds)
