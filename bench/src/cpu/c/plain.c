// The job of each benchmark kernel, as one would write it plainly for a CPU: no intrinsics, and no blocking by hand.
// Each function writes all of its outputs. Mend a wrong one, but never weaken one.
#include <math.h>
#include <omp.h>

#include "serve.h"

typedef uint32_t u32;
#define IN(type, name) const type *restrict name
#define OUT(type, name) type *restrict name

static u32 rotr(u32 word, int by) { return word >> by | word << (32 - by); }

static void copy(IN(char, from), OUT(char, to), size_t size) {
#pragma omp parallel
    {
        size_t part = omp_get_thread_num(), parts = omp_get_num_threads();
        size_t start = size * part / parts, end = size * (part + 1) / parts;
        memcpy(to + start, from + start, end - start);
    }
}

static void add_one(IN(u32, input), OUT(u32, out), size_t n) {
#pragma omp parallel for simd
    for (size_t i = 0; i < n; i++) out[i] = input[i] + 1;
}

static void saxpy(IN(float, x), OUT(float, y), float a, size_t n) {
#pragma omp parallel for simd
    for (size_t i = 0; i < n; i++) y[i] = fmaf(a, x[i], y[i]);
}

static void hash_bucket(IN(u32, keys), OUT(u32, out), u32 buckets, size_t n) {
#pragma omp parallel for simd
    for (size_t i = 0; i < n; i++) {
        u32 h = keys[i];
        for (u32 pass = 0; pass < 4; pass++) {
            h = rotr(h * 0x9e3779b1u + pass, 19);
            h ^= h >> 15;
        }
        out[i] = h / 7 % buckets;
    }
}

static void reduce_sum(IN(u32, input), OUT(u32, total), size_t n) {
    u32 sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (size_t i = 0; i < n; i++) sum += input[i];
    *total = sum;
}

static void stencil(IN(float, src), OUT(float, dst), size_t w, size_t h) {
    memset(dst, 0, w * sizeof *dst);
    memset(dst + (h - 1) * w, 0, w * sizeof *dst);
#pragma omp parallel for
    for (size_t y = 1; y < h - 1; y++) {
        dst[y * w] = dst[y * w + w - 1] = 0;
        for (size_t i = y * w + 1; i < y * w + w - 1; i++)
            dst[i] = (src[i - 1] + src[i + 1] + src[i - w] + src[i + w] + src[i]) * 0.2f;
    }
}

static void histogram(IN(u32, input), OUT(u32, bins), size_t n) {
    memset(bins, 0, 256 * sizeof *bins);
#pragma omp parallel for reduction(+ : bins[:256])
    for (size_t i = 0; i < n; i++) bins[input[i] & 255]++;
}

static void sgemm(IN(float, a), IN(float, b), OUT(float, c), size_t m, size_t n, size_t k) {
#pragma omp parallel for
    for (size_t i = 0; i < m; i++) {
        for (size_t j = 0; j < n; j++) c[i * n + j] = 0;
        for (size_t p = 0; p < k; p++)
            for (size_t j = 0; j < n; j++) c[i * n + j] = fmaf(a[i * k + p], b[p * n + j], c[i * n + j]);
    }
}

static void spmv(IN(u32, offsets), IN(u32, columns), IN(float, values), IN(float, x), OUT(float, y), size_t rows) {
#pragma omp parallel for
    for (size_t row = 0; row < rows; row++) {
        float sum = 0;
        for (size_t e = offsets[row]; e < offsets[row + 1]; e++) sum = fmaf(values[e], x[columns[e]], sum);
        y[row] = sum;
    }
}

static void queue_delta(IN(u32, queue), IN(u32, queue_len), IN(u32, offsets), IN(u32, targets), IN(u32, kinds),
                        OUT(u32, seen), OUT(u32, next), OUT(u32, next_len), u32 allow) {
#pragma omp parallel for
    for (size_t i = 0; i < *queue_len; i++) {
        for (size_t e = offsets[queue[i]], end = offsets[queue[i] + 1]; e < end; e++) {
            if (!(kinds[e] & allow)) continue;
            u32 to = targets[e], bit = 1u << (to & 31), *word = &seen[to >> 5];
            if (__atomic_load_n(word, __ATOMIC_RELAXED) & bit) continue;
            if (__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit) continue;
            next[__atomic_fetch_add(next_len, 1, __ATOMIC_RELAXED)] = to;
        }
    }
}

static void dominator_step(IN(u32, offsets), IN(u32, preds), IN(u32, current), OUT(u32, next), size_t words,
                           size_t entry, size_t n) {
#pragma omp parallel for
    for (size_t node = 0; node < n / words; node++) {
        u32 *row = next + node * words;
        for (size_t word = 0; word < words; word++) row[word] = current[node * words + word];
        for (size_t e = offsets[node]; e < offsets[node + 1] && node != entry; e++)
            for (size_t word = 0; word < words; word++) row[word] &= current[preds[e] * words + word];
        if (node >> 5 < words) row[node >> 5] |= 1u << (node & 31);
    }
}

static void gather(IN(u32, src), IN(u32, index), OUT(u32, out), size_t n) {
#pragma omp parallel for
    for (size_t i = 0; i < n; i++) out[i] = src[index[i]];
}

static void transpose(IN(float, src), OUT(float, dst), size_t w, size_t h) {
#pragma omp parallel for
    for (size_t x = 0; x < w; x++)
        for (size_t y = 0; y < h; y++) dst[x * h + y] = src[y * w + x];
}

static void prefix_sum(IN(u32, input), OUT(u32, out), size_t n) {
#pragma omp parallel for
    for (size_t start = 0; start < n; start += 256) {
        u32 sum = 0;
        for (size_t i = start, end = start + 256 < n ? start + 256 : n; i < end; i++) out[i] = sum += input[i];
    }
}

static void convolve(IN(float, signal), IN(float, taps), OUT(float, out), size_t tap_count, size_t n) {
#pragma omp parallel for simd
    for (size_t i = 0; i < n; i++) {
        // With a loop that surely runs once, gcc vectorises the one around it.
        float sum = 0;
        size_t k = 0;
        do sum = fmaf(taps[k], signal[i + k], sum);
        while (++k < tap_count);
        out[i] = sum;
    }
}

static void binary_search(IN(u32, sorted), IN(u32, keys), OUT(u32, out), u32 count, size_t n) {
#pragma omp parallel for
    for (size_t i = 0; i < n; i++) {
        u32 key = keys[i], low = 0, high = count;
        while (low < high) {
            u32 middle = low + ((high - low) >> 1);
            if (sorted[middle] < key) low = middle + 1;
            else high = middle;
        }
        out[i] = low;
    }
}

static void nbody(IN(float, bodies), OUT(float, pulls), size_t count, float softening) {
#pragma omp parallel for
    for (size_t i = 0; i < count; i++) {
        float x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2], ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
        for (size_t j = 0; j < count; j++) {
            float dx = bodies[4 * j] - x, dy = bodies[4 * j + 1] - y, dz = bodies[4 * j + 2] - z;
            float inverse = 1 / sqrtf(fmaf(dz, dz, fmaf(dy, dy, fmaf(dx, dx, softening))));
            float strength = bodies[4 * j + 3] * inverse * (inverse * inverse);
            ax += dx * strength, ay += dy * strength, az += dz * strength;
        }
        pulls[4 * i] = ax, pulls[4 * i + 1] = ay, pulls[4 * i + 2] = az, pulls[4 * i + 3] = 0;
    }
}

static void q4_matvec(IN(u32, w), IN(float, scales), IN(float, x), OUT(float, y), size_t rows, size_t columns) {
    size_t groups = columns / 32;
#pragma omp parallel for
    for (size_t row = 0; row < rows; row++) {
        float sums[8] = {0};
        for (size_t group = 0; group < groups; group++) {
            const u32 *words = w + (row * groups + group) * 4;
#pragma omp simd
            for (int e = 0; e < 8; e++) {
                float dot = 0;
                for (int i = 0; i < 4; i++)
                    dot = fmaf((int)(words[i] >> 4 * e & 15) - 8, x[group * 32 + i * 8 + e], dot);
                sums[e] = fmaf(dot, scales[row * groups + group], sums[e]);
            }
        }
        y[row] = 0;
        for (int e = 0; e < 8; e++) y[row] += sums[e];
    }
}

static void rmsnorm(IN(float, x), IN(float, weight), OUT(float, y), float epsilon, size_t n) {
#pragma omp parallel for
    for (size_t row = 0; row < n; row += 4096) {
        float squares = 0;
#pragma omp simd reduction(+ : squares)
        for (size_t i = row; i < row + 4096; i++) squares += x[i] * x[i];
        float scale = 1 / sqrtf(fmaf(squares, 1.0f / 4096, epsilon));
        for (size_t i = 0; i < 4096; i++) y[row + i] = x[row + i] * scale * weight[i];
    }
}

static void sha256(IN(u32, blocks), IN(u32, constants), OUT(u32, digests), size_t count) {
    static const u32 initial[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                   0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
#pragma omp parallel for
    for (size_t id = 0; id < count; id++) {
        u32 w[16], a = initial[0], b = initial[1], c = initial[2], d = initial[3];
        u32 e = initial[4], f = initial[5], g = initial[6], h = initial[7];
        for (int i = 0; i < 16; i++) w[i] = blocks[id * 16 + i];
#pragma GCC unroll 64
        for (int i = 0; i < 64; i++) {
            if (i >= 16) {
                u32 far = w[(i + 1) % 16], near = w[(i + 14) % 16];
                w[i % 16] += (rotr(far, 7) ^ rotr(far, 18) ^ far >> 3) + w[(i + 9) % 16] +
                             (rotr(near, 17) ^ rotr(near, 19) ^ near >> 10);
            }
            u32 t1 = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants[i] + w[i % 16];
            u32 t2 = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
            h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
        }
        u32 state[8] = {a, b, c, d, e, f, g, h};
        for (int i = 0; i < 8; i++) digests[id * 8 + i] = state[i] + initial[i];
    }
}

static void acquire(void) {}
static void prepare(void) {}

static void run(void) {
    void **b = buffers;
    u32 *s = scalars;
    float f[2];
    memcpy(f, s, sizeof f);
#define IS(kernel) !strcmp(name, #kernel)
#define CASE(kernel, ...) else if (IS(kernel)) kernel(__VA_ARGS__)
    if (IS(matmul)) sgemm(b[0], b[1], b[2], s[0], s[0], s[0]);
    CASE(copy, b[0], b[1], bytes[0]);
    CASE(add_one, b[0], b[1], s[0]);
    CASE(saxpy, b[0], b[1], f[0], s[1]);
    CASE(hash_bucket, b[0], b[1], s[0], s[1]);
    CASE(reduce_sum, b[0], b[1], s[0]);
    CASE(stencil, b[0], b[1], s[0], s[1]);
    CASE(histogram, b[0], b[1], s[0]);
    CASE(spmv, b[0], b[1], b[2], b[3], b[4], s[0]);
    CASE(queue_delta, b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], s[0]);
    CASE(dominator_step, b[0], b[1], b[2], b[3], s[0], s[1], s[2]);
    CASE(gather, b[0], b[1], b[2], s[0]);
    CASE(transpose, b[0], b[1], s[0], s[1]);
    CASE(prefix_sum, b[0], b[1], s[0]);
    CASE(convolve, b[0], b[1], b[2], s[0], s[1]);
    CASE(binary_search, b[0], b[1], b[2], s[0], s[1]);
    CASE(nbody, b[0], b[1], s[0], f[1]);
    CASE(q4_matvec, b[0], b[1], b[2], b[3], s[0], s[1]);
    CASE(rmsnorm, b[0], b[1], b[2], f[0], bytes[0] / 4);
    CASE(sgemm, b[0], b[1], b[2], s[0], s[1], s[2]);
    CASE(sha256, b[0], b[1], b[2], s[0]);
    else exit(1);
}
