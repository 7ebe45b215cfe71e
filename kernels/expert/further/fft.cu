// The Fourier transform of each row of 1024 complex numbers, by Stockham's method in radix 4. A thread takes a butterfly.
// Twiddle i is exp(-2 pi sqrt(-1) i / 1024).
__device__ __forceinline__ unsigned padded(unsigned i) { return i + i / 16; }  // keeps the banks apart
__device__ __forceinline__ float2 operator+(float2 a, float2 b) { return make_float2(a.x + b.x, a.y + b.y); }
__device__ __forceinline__ float2 operator-(float2 a, float2 b) { return make_float2(a.x - b.x, a.y - b.y); }
__device__ __forceinline__ float2 operator*(float2 a, float2 b) { return make_float2(fmaf(a.x, b.x, -(a.y * b.y)), fmaf(a.x, b.y, a.y * b.x)); }

extern "C" __global__ void __launch_bounds__(256)
fft(const float2* __restrict__ x, const float2* __restrict__ twiddles, float2* __restrict__ y) {
    __shared__ float2 line[2][1088];
    const unsigned t = threadIdx.x, first = blockIdx.x * 1024 + t;
    __builtin_assume(t < 256);
    x += first, y += first;
    float2 v[4] = {x[0], x[256], x[512], x[768]};
#pragma unroll
    for (int stage = 0; stage < 5; stage++) {
        const unsigned span = 1 << 2 * stage, place = t % span;
#pragma unroll
        for (int j = 1; j < 4 && stage > 0; j++) v[j] = v[j] * twiddles[(size_t)place * (j * 256 / span)];
        const float2 even = v[0] + v[2], odd = v[1] + v[3], low = v[0] - v[2], high = make_float2(v[1].y - v[3].y, v[3].x - v[1].x);
        v[0] = even + odd, v[1] = low + high, v[2] = even - odd, v[3] = low - high;
        if (stage == 4) break;
        float2 *to = line[stage % 2] + padded(t * 4 - place * 3), *from = line[stage % 2] + padded(t);
#pragma unroll
        for (int j = 0; j < 4; j++) to[padded(j * span)] = v[j];
        __syncthreads();
#pragma unroll
        for (int j = 0; j < 4; j++) v[j] = from[padded(j * 256)];
    }
#pragma unroll
    for (int j = 0; j < 4; j++) y[j * 256] = v[j];
}
