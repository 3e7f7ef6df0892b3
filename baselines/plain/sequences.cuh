// The twins of sequences.rs.

extern "C" __global__ void polyphase(IN signal, size_t len, IN taps, size_t taps_len, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, n = taps_len;
  if (i + n > len) return;
  float sum = 0;
  for (int k = 0; k < n; k += 2) sum += signal[i + k] * taps[k];
  out[i] = sum;
}

extern "C" __global__ void ring_sum(IN values, size_t len, float* out, int span, int oldest) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i + span > len) return;
  float sum = 0;
  for (int k = oldest; k < span; k++) sum = sum * 0.9f + values[i + k];
  for (int k = 0; k < oldest; k++) sum = sum * 0.9f + values[i + k];
  out[i] = sum;
}

extern "C" __global__ void all_pairs(IN values, size_t len, float* out, int span) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i + span > len) return;
  float sum = 0;
  for (int first = 0; first < span; first++) {
    for (int second = first + 1; second < span; second++) sum += fabsf(values[i + first] - values[i + second]);
  }
  out[i] = sum;
}

extern "C" __global__ void word_count(const uint8_t* __restrict__ text, size_t len,
                                      const uint8_t* __restrict__ word, size_t word_len, unsigned* out, int span) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, n = word_len, count = 0;
  if (i + span + n > len) return;
  for (int at = i; at < i + span; at++) {
    int k = 0;
    while (k < n && text[at + k] == word[k]) k++;
    if (k == n) count++;
  }
  out[i] = count;
}
