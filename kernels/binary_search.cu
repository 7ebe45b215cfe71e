extern "C" __global__ void binary_search(const unsigned* __restrict__ sorted, const unsigned* __restrict__ keys, unsigned* __restrict__ out,
                                         unsigned count, unsigned n) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i >= n) return;
    unsigned key = keys[i], low = 0, high = count;
    while (low < high) {
        unsigned middle = low + ((high - low) >> 1);
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    out[i] = low;
}
