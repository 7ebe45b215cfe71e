// c = a times the transpose of b, in bytes, shifted right and clamped. a and b have four bytes to a word, and k counts words.
// m and n are multiples of 64, and k of 16. A block owns 64 x 64 of c, and a thread 4 x 4.
__device__ __forceinline__ int dot4(int a, int b, int sum) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

extern "C" __global__ void __launch_bounds__(256)
igemm(const int* __restrict__ a, const int* __restrict__ b, char* __restrict__ c, unsigned m, unsigned n, unsigned k, unsigned shift) {
    __shared__ __align__(16) int tile_a[16][68], tile_b[16][68];  // both are transposed, and padded
    const unsigned tx = threadIdx.x, ty = threadIdx.y, t = ty * 16 + tx, row = t / 4, column = t % 4 * 4;
    const unsigned top = blockIdx.y * 64, left = blockIdx.x * 64;
    a += (top + row) * k + column, b += (left + row) * k + column;
    int sum[4][4] = {};
    for (unsigned base = 0; base < k; base += 16, a += 16, b += 16) {
        const int4 u = *(const int4*)a, v = *(const int4*)b;
        tile_a[column][row] = u.x, tile_a[column + 1][row] = u.y, tile_a[column + 2][row] = u.z, tile_a[column + 3][row] = u.w;
        tile_b[column][row] = v.x, tile_b[column + 1][row] = v.y, tile_b[column + 2][row] = v.z, tile_b[column + 3][row] = v.w;
        __syncthreads();
#pragma unroll
        for (int p = 0; p < 16; p++) {
            const int4 x = *(const int4*)&tile_a[p][ty * 4], y = *(const int4*)&tile_b[p][tx * 4];
            const int down[4] = {x.x, x.y, x.z, x.w}, across[4] = {y.x, y.y, y.z, y.w};
#pragma unroll
            for (int i = 0; i < 16; i++) sum[i / 4][i % 4] = dot4(down[i / 4], across[i % 4], sum[i / 4][i % 4]);
        }
        __syncthreads();
    }
    const unsigned to = (top + ty * 4) * n + left + tx * 4;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const auto byte = [&](int j) { return min(max(sum[i][j] >> shift, -128), 127); };
        *(unsigned*)(c + (to + i * n)) = __byte_perm(__byte_perm(byte(0), byte(1), 0x40), __byte_perm(byte(2), byte(3), 0x40), 0x5410);
    }
}
