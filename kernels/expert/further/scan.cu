// The running sums within each block of 2048, and each block's total. A thread takes 8 neighbours.
extern "C" __global__ void __launch_bounds__(256)
scan(const uint4* __restrict__ x, uint4* __restrict__ sums, unsigned* __restrict__ totals) {
    __shared__ uint4 partial[2];
    const unsigned t = threadIdx.x, warp = t / 32, first = (blockIdx.x * 256 + t) * 2;
    x += first, sums += first;
    uint4 a = x[0], b = x[1];
    a.y += a.x, a.z += a.y, a.w += a.z, b.x += a.w, b.y += b.x, b.z += b.y, b.w += b.z;
    unsigned through = b.w;
#pragma unroll
    for (int apart = 1; apart < 32; apart *= 2)  // the shuffle itself says whether there is such a lane
        asm volatile("{ .reg .pred p; .reg .u32 v; shfl.sync.up.b32 v|p, %0, %1, 0, -1; @p add.u32 %0, %0, v; }" : "+r"(through) : "r"(apart));
    if (t % 32 == 31) ((unsigned*)partial)[warp] = through;
    __syncthreads();
    const uint4 low = partial[0], high = partial[1];
    const unsigned others[7] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z};
    unsigned before = through - b.w;
#pragma unroll
    for (unsigned i = 0; i < 7; i++)
        if (i < warp) before += others[i];
    sums[0] = make_uint4(before + a.x, before + a.y, before + a.z, before + a.w);
    sums[1] = make_uint4(before + b.x, before + b.y, before + b.z, before + b.w);
    if (t == 255) totals[blockIdx.x] = before + b.w;
}
