extern "C" __global__ void transpose(const float* __restrict__ src, float* __restrict__ dst, unsigned w, unsigned h) {
    __shared__ float tile[16][17];
    unsigned tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
    if (x < w && y < h) tile[ty][tx] = src[y * w + x];
    __syncthreads();
    x = blockIdx.y * 16 + tx;
    y = blockIdx.x * 16 + ty;
    if (x < h && y < w) dst[y * h + x] = tile[tx][ty];
}
