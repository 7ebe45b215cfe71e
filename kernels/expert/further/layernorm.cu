// y = (x - mean) / sqrt(variance + epsilon) * gain + bias, for rows of halves. columns is a multiple of 8.
// A block takes a row, and a thread 8 neighbours at a time.
struct __align__(16) Halves {
    unsigned pairs[4];

    __device__ float operator[](int i) const {
        float v;
        if (i % 2) asm("{ .reg .b16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, high; }" : "=f"(v) : "r"(pairs[i / 2]));
        else asm("{ .reg .b16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, low; }" : "=f"(v) : "r"(pairs[i / 2]));
        return v;
    }
};

__device__ __forceinline__ unsigned pack(float low, float high) {
    unsigned pair;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
    asm("{ .reg .b16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b}; }" : "=r"(pair) : "f"(low), "f"(high));
#endif
    return pair;
}

extern "C" __global__ void __launch_bounds__(128)
layernorm(const Halves* __restrict__ x, const Halves* __restrict__ gain, const Halves* __restrict__ bias, Halves* __restrict__ y,
          unsigned columns, float epsilon) {
    __shared__ __align__(16) float2 partial[4];
    const unsigned t = threadIdx.x, count = columns / 8, row = blockIdx.x * count;
    float sum = 0.0f, squares = 0.0f;
#pragma unroll 1
    for (unsigned i = t; i < count; i += 128) {
        const Halves v = x[row + i];
#pragma unroll
        for (int e = 0; e < 8; e++) sum += v[e], squares = fmaf(v[e], v[e], squares);
    }
#pragma unroll
    for (int apart = 1; apart < 32; apart *= 2) sum += __shfl_xor_sync(~0u, sum, apart), squares += __shfl_xor_sync(~0u, squares, apart);
    if (t % 32 == 0) partial[t / 32] = make_float2(sum, squares);
    __syncthreads();
    const float4 a = ((const float4*)partial)[0], b = ((const float4*)partial)[1];
    const float share = 1.0f / columns, mean = (a.x + a.z + (b.x + b.z)) * share;
    const float scale = rsqrtf(fmaf(-mean, mean, fmaf(a.y + a.w + (b.y + b.w), share, epsilon)));
#pragma unroll 1
    for (unsigned i = t; i < count; i += 128) {
        const Halves v = x[row + i], g = gain[i], s = bias[i];
        const auto result = [&](int e) { return fmaf((v[e] - mean) * scale, g[e], s[e]); };
        Halves packed;
#pragma unroll
        for (int e = 0; e < 4; e++) packed.pairs[e] = pack(result(2 * e), result(2 * e + 1));
        y[row + i] = packed;
    }
}
