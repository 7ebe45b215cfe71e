extern "C" __global__ void convolve(const float* __restrict__ signal, const float* __restrict__ taps, float* __restrict__ out,
                                    unsigned tap_count, unsigned n) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i >= n) return;
    float sum = 0.0f;
    for (unsigned k = 0; k < tap_count; k++) sum = fmaf(taps[k], signal[i + k], sum);
    out[i] = sum;
}
