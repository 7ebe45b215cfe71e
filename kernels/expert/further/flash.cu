// Attention for heads of n rows of 64, with a running softmax. A thread takes a query, and 16 keys at a time.
// scale includes log2(e). n is a multiple of 128.
extern "C" __global__ void __launch_bounds__(128)
flash(const float4* __restrict__ q, const float4* __restrict__ k, const float4* __restrict__ v, float4* __restrict__ out,
      unsigned n, float scale) {
    __shared__ float4 keys[32 * 16], values[32 * 16];
    const unsigned t = threadIdx.x, head = blockIdx.y * n, row = (head + blockIdx.x * 128 + t) * 16;
    q += row, out += row, k += head * 16 + t, v += head * 16 + t;
    float4 query[16], sum[16] = {};
#pragma unroll
    for (int d = 0; d < 16; d++) {
        const float4 x = q[d];
        query[d] = make_float4(x.x * scale, x.y * scale, x.z * scale, x.w * scale);
    }
    float top = -1e30f, total = 0.0f;
    for (unsigned base = 0; base < n; base += 32, k += 512, v += 512) {
#pragma unroll
        for (int i = 0; i < 512; i += 128) keys[i + t] = k[i], values[i + t] = v[i];
        __syncthreads();
#pragma unroll 1
        for (int first = 0; first < 512; first += 256) {
            float scores[16] = {}, new_top = top;
#pragma unroll
            for (int j = 0; j < 16; j++) {
#pragma unroll
                for (int d = 0; d < 16; d++) {
                    const float4 a = query[d], b = keys[first + j * 16 + d];
                    scores[j] = fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, scores[j]))));
                }
                new_top = fmaxf(new_top, scores[j]);
            }
            const float fade = exp2f(top - new_top);
            top = new_top, total *= fade;
#pragma unroll
            for (int d = 0; d < 16; d++) sum[d].x *= fade, sum[d].y *= fade, sum[d].z *= fade, sum[d].w *= fade;
#pragma unroll
            for (int j = 0; j < 16; j++) {
                const float weight = exp2f(scores[j] - top);
                total += weight;
#pragma unroll
                for (int d = 0; d < 16; d++) {
                    const float4 b = values[first + j * 16 + d], s = sum[d];
                    sum[d] = make_float4(fmaf(weight, b.x, s.x), fmaf(weight, b.y, s.y), fmaf(weight, b.z, s.z), fmaf(weight, b.w, s.w));
                }
            }
        }
        __syncthreads();
    }
    const float inverse = 1.0f / total;
#pragma unroll
    for (int d = 0; d < 16; d++) out[d] = make_float4(sum[d].x * inverse, sum[d].y * inverse, sum[d].z * inverse, sum[d].w * inverse);
}
