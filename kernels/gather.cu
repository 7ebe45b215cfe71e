extern "C" __global__ void gather(const unsigned* __restrict__ src, const unsigned* __restrict__ index, unsigned* __restrict__ out, unsigned n) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) out[i] = src[index[i]];
}
