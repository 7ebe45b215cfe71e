extern "C" __global__ void prefix_sum(const unsigned* __restrict__ input, unsigned* __restrict__ out, unsigned n) {
    __shared__ unsigned sums[256];
    unsigned t = threadIdx.x, i = blockIdx.x * 256 + t, sum = i < n ? input[i] : 0;
    for (unsigned level = 0; level < 8; level++) {
        unsigned stride = 1u << level;
        sums[t] = sum;
        __syncthreads();
        if (t >= stride) sum += sums[t - stride];
        __syncthreads();
    }
    if (i < n) out[i] = sum;
}
