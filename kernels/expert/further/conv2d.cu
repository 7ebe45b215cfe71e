// A 5 x 5 filter over an image with zeros around it. width and height are multiples of 64.
// A block owns 64 x 64, which it stages with a halo of 2 rows and 4 columns. A thread owns 4 x 4.
extern "C" __global__ void __launch_bounds__(256)
conv2d(const float* __restrict__ image, const float4* __restrict__ taps, float* __restrict__ out, unsigned width, unsigned height) {
    __shared__ float4 tile[68 * 18];
    const unsigned tx = threadIdx.x, ty = threadIdx.y, t = ty * 16 + tx;
    const unsigned top = blockIdx.y * 64, left = blockIdx.x * 64;
    __builtin_assume(t < 256);
#pragma unroll
    for (unsigned first = 0; first < 68 * 18; first += 256) {
        const unsigned i = first + t, row = i * 3641 >> 16, y = top + row - 2, x = left + (i - row * 18) * 4 - 4;  // i / 18
        if (i < 68 * 18) tile[i] = y < height && x < width ? *(const float4*)(image + (y * width + x)) : float4{};
    }
    float w[25];
#pragma unroll
    for (int i = 0; i < 6; i++) {
        const float4 v = taps[i];
        w[4 * i] = v.x, w[4 * i + 1] = v.y, w[4 * i + 2] = v.z, w[4 * i + 3] = v.w;
    }
    w[24] = *(const float*)(taps + 6);
    __syncthreads();
    const float4* from = tile + ty * 72 + tx;
    float sum[4][4] = {};
#pragma unroll
    for (int y = 0; y < 8; y++, from += 18) {
        const float2 before = ((const float2*)from)[1], after = ((const float2*)from)[4];
        const float4 own = from[1];
        const float line[8] = {before.x, before.y, own.x, own.y, own.z, own.w, after.x, after.y};
#pragma unroll
        for (int r = 0; r < 4; r++)
#pragma unroll
            for (int i = 0; i < 20; i++)
                if (r <= y && y < r + 5) sum[r][i % 4] = fmaf(line[i % 4 + i / 4], w[(y - r) * 5 + i / 4], sum[r][i % 4]);
    }
    const unsigned to = (top + ty * 4) * width + left + tx * 4;
#pragma unroll
    for (int r = 0; r < 4; r++) *(float4*)(out + (to + r * width)) = make_float4(sum[r][0], sum[r][1], sum[r][2], sum[r][3]);
}
