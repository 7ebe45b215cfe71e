// Transposes a matrix whose sides are multiples of 64. A thread turns 4 x 4 in its registers, and a block
// swaps those squares through shared memory, with an exclusive or that keeps the banks apart.
extern "C" __global__ void __launch_bounds__(256)
transpose64(const float* __restrict__ a, float* __restrict__ out, unsigned rows, unsigned columns) {
    __shared__ float4 tile[64][16];
    const unsigned tx = threadIdx.x, ty = threadIdx.y, place = tx ^ ty, top = blockIdx.y * 64, left = blockIdx.x * 64;
    const unsigned from = (top + ty * 4) * columns + left + tx * 4, to = (left + ty * 4) * rows + top + tx * 4;
    float4 v[4];
#pragma unroll
    for (int i = 0; i < 4; i++) v[i] = *(const float4*)(a + (from + i * columns));
    tile[tx * 4][place] = make_float4(v[0].x, v[1].x, v[2].x, v[3].x);
    tile[tx * 4 + 1][place] = make_float4(v[0].y, v[1].y, v[2].y, v[3].y);
    tile[tx * 4 + 2][place] = make_float4(v[0].z, v[1].z, v[2].z, v[3].z);
    tile[tx * 4 + 3][place] = make_float4(v[0].w, v[1].w, v[2].w, v[3].w);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 4; i++) *(float4*)(out + (to + i * rows)) = tile[ty * 4 + i][place];
}
