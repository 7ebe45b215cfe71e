// Holds one f32 function to the host's double function. Usage: judge STRIDE LEAST GREATEST
//
// A ULP is the gap between the floats around the true result; at a power of two, the smaller gap. So a function
// that stays under 1 ULP is exact wherever the result is a float.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK 1024
#define EACH _Pragma("omp simd") for (int i = 0; i < BLOCK; i++)
#define IS(name) (__builtin_strcmp(NAME, #name) == 0)
#define SIGN 0x80000000u

#define IS_CIRCULAR (IS(sin) || IS(cos) || IS(tan))
#define IS_EVEN (IS(cos) || IS(cosh))
#define IS_ODD (IS(sin) || IS(tan) || IS(asin) || IS(atan) || IS(sinh) || IS(tanh) || IS(erf) || IS(cbrt))
#define GREATEST_RESULT (IS(sin) || IS(cos) || IS(tanh) || IS(erf) ? 1 : INFINITY)
#define KEEPS_EXACT_RESULTS (IS(rsqrt) || IS(cbrt) || IS(hypot))
#define BOUND (IS(rem) ? 0 : 2)

// glibc has vector forms of them all from 2.35 on.
#if defined __x86_64__ && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
__attribute__((simd("notinbranch"), const)) double exp(double), exp2(double), expm1(double), log(double),
    log2(double), log1p(double), sin(double), cos(double), tan(double), asin(double), acos(double), atan(double),
    sinh(double), cosh(double), tanh(double), erf(double), cbrt(double);
#endif
#define rsqrt(x) (1 / sqrt(x))
#define rem fmod

void evaluate(const float *x, const float *y, float *out, size_t count);

static float x[BLOCK], y[BLOCK], got[BLOCK];
static double want[BLOCK];
static struct { double error, want; float x, y, got; } worst;
static uint64_t judged, misrounded;

static inline float from_bits(uint32_t bits) { return ((union { uint32_t bits; float x; }){bits}).x; }
static inline double from_long_bits(uint64_t bits) { return ((union { uint64_t bits; double x; }){bits}).x; }
static inline uint64_t long_bits(double x) { return ((union { double x; uint64_t bits; }){x}).bits; }

// In ULP. It is infinite for a wrong sign or special value, and for a result past the function's range.
static inline double error(int i) {
    double ours = fabs((double)got[i]), theirs = fabs(want[i]);
    int is_nan = theirs != theirs;
    int is_special = theirs == 0 | theirs >= 0x1p128 | x[i] == 0 | y[i] == 0 | fabsf(x[i]) == INFINITY
        | fabsf(y[i]) == INFINITY | KEEPS_EXACT_RESULTS & fabs((float)theirs - theirs) < theirs * 0x1p-50;
    int is_wrong = (int64_t)(long_bits(got[i]) ^ long_bits(want[i])) < 0 | !(ours <= GREATEST_RESULT)
        | is_special & got[i] != (float)want[i];
    ours = ours < 0x1p128 ? ours : 0x1p128;
    theirs = theirs < 0x1p128 ? theirs : 0x1p128;
    // The factor keeps a power of two in the binade below, even if the host's result is a little over it.
    uint64_t exponent = long_bits(theirs > 0x1p-126 ? theirs * (1 - 0x1p-48) : 0x1p-126) >> 52;
    double ulps = fabs(ours - theirs) * from_long_bits((2 * 1023 + 23 - exponent) << 52);
    return (is_nan ? got[i] == got[i] : is_wrong) ? INFINITY : is_nan ? 0 : ulps;
}

static void judge(void) {
    evaluate(x, y, got, BLOCK);
    int64_t worse = 0, over_half = 0;
    _Pragma("omp simd reduction(+: worse, over_half)") for (int i = 0; i < BLOCK; i++) {
        double ulps = error(i);
        worse += ulps > worst.error, over_half += ulps > 0.5;
    }
    judged += BLOCK, misrounded += over_half;
    for (int i = 0; worse && i < BLOCK; i++) {
        if (error(i) > worst.error) worst = (typeof(worst)){error(i), want[i], x[i], y[i], got[i]};
    }
}

#if ARITY == 1
// The host is slow to reduce a large angle. Each block is one angle plus offsets that its whole binade shares.
static void add_angles(void) {
    static double gap, sines[BLOCK], cosines[BLOCK];
    if (gap != (double)x[1] - x[0]) {
        gap = (double)x[1] - x[0];
        for (int i = 0; i < BLOCK; i++) sines[i] = sin(i * gap), cosines[i] = cos(i * gap);
    }
    double sine = sin(x[0]), cosine = cos(x[0]);
    int64_t cancelled = 0;
    _Pragma("omp simd reduction(+: cancelled)") for (int i = 0; i < BLOCK; i++) {
        double s = sine * cosines[i] + cosine * sines[i], c = cosine * cosines[i] - sine * sines[i];
        want[i] = fabs(s * c) < 1e-4 ? 0 : IS(sin) ? s : IS(cos) ? c : s / c;
        cancelled += want[i] == 0;
    }
    for (int i = 0; cancelled; i++) {
        if (want[i] == 0) want[i] = ORACLE((double)x[i]), cancelled--;
    }
}

// A block lies within one binade.
static void ask_host(void) {
    double first = ORACLE((double)x[0]), last = ORACLE((double)x[BLOCK - 1]);
    // The host is slow on overflow and outside a domain too, where the ends of a block tell all.
    if (IS_CIRCULAR && x[0] >= 0x1p16 && x[0] < INFINITY) add_angles();
    else if (long_bits(first) == long_bits(last) || isnan(first) && isnan(last)) EACH want[i] = first;
    else EACH want[i] = ORACLE((double)x[i]);
}

static void sweep(uint32_t stride, float least, float greatest) {
    for (uint32_t block = 0; block < SIGN / BLOCK; block++) {
        uint32_t first = block * BLOCK;
        // Whatever the stride, the ends of each binade are taken.
        if (block % stride && (block + 1) % (0x800000 / BLOCK) > 1) continue;
        if (from_bits(first + BLOCK - 1) < least || from_bits(first) > greatest) continue;
        EACH x[i] = y[i] = from_bits(first + i);
        ask_host();
        judge();
        EACH x[i] = -x[i];
        if (IS_ODD) EACH want[i] = -want[i];
        else if (!IS_EVEN) ask_host();
        judge();
    }
}
#else
static uint32_t random_bits(void) {
    static uint64_t state = 1;
    return (state = state * 6364136223846793005u + 1442695040888963407u) >> 32;
}

// Any float, one within 2^8 of `near`, or one at an edge.
static uint32_t random_float(uint32_t near, uint32_t kind) {
    static const float edges[] = {0, 0x1p-149, 0x1p-126, 0.5, 1, 2, 3, 0x1p24, 0x1.fffffep127, INFINITY, NAN};
    uint32_t bits = random_bits();
    if (kind == 0) return bits;
    if (kind > 1) return near + bits % (1 << 27) - (1 << 26) ^ bits & SIGN;
    memcpy(&near, &edges[random_bits() % (sizeof edges / sizeof *edges)], sizeof near);
    return near ^ bits & SIGN;
}

// 2^28 pairs. Most are in clusters, which take one way through the function and so are quick.
static void sweep(uint32_t stride, float least, float greatest) {
    for (uint32_t block = 0; block < (1 << 28) / BLOCK; block += stride) {
        for (int start = 0; start < BLOCK; start += 16) {
            uint32_t a, b, kinds = random_bits();
            do a = random_float(0x3f800000, kinds % 4);
            while (fabsf(from_bits(a)) < least || fabsf(from_bits(a)) > greatest);
            b = random_float(kinds & 4 ? a : 0x3f800000, kinds / 8 % 8);
            for (int i = start; i < start + 16; i++) {
                x[i] = from_bits(a ^ (i > start) * random_bits() >> 20);
                y[i] = from_bits(b ^ (i > start + 1) * random_bits() >> 20);
                // The host takes a signalling NaN for an error, where C gives pow(1, NaN) a value.
                x[i] = isnan(x[i]) ? NAN : x[i], y[i] = isnan(y[i]) ? NAN : y[i];
                want[i] = ORACLE((double)x[i], (double)y[i]);
            }
        }
        judge();
    }
}
#endif

int main(int count, char **arguments) {
    sweep(atoi(arguments[1]), atof(arguments[2]), atof(arguments[3]));
    printf("%-6s %.4f ULP at %.9g", NAME, worst.error, worst.x);
    if (ARITY == 2) printf(", %.9g", worst.y);
    printf(" (%.9g for %.12g); %llu inputs, %.3f%% not the nearest float\n", worst.got, worst.want,
        (unsigned long long)judged, 100.0 * misrounded / judged);
    return !(judged && worst.error <= BOUND);
}
