// Holds pow to the cases that random pairs miss: every exact result, and the greatest errors. Usage: powers STRIDE
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCK 1024

void evaluate(const float *x, const float *y, float *out, size_t count);

static float x[BLOCK], y[BLOCK], got[BLOCK];
static double want[BLOCK];
static int filled;
static uint64_t judged;
static struct { double ulps; float x, y; } worst;

static void judge(void) {
    evaluate(x, y, got, BLOCK);
    for (int i = 0; i < filled; i++) {
        if (got[i] == want[i]) continue;
        double ulps = isnan(got[i]) ? INFINITY : ldexp(fabs(got[i] - want[i]), 23 - fmax(ilogb(want[i]), -126));
        if (ulps > worst.ulps) worst = (typeof(worst)){ulps, x[i], y[i]};
    }
    judged += filled, filled = 0;
}

static inline void add(float base, float exponent, double power) {
    x[filled] = base, y[filled] = exponent, want[filled] = power;
    if (++filled == BLOCK) judge();
}

static int passes(const char *cases, double bound) {
    judge();
    printf("pow    %.4f ULP at %.9g, %.9g; %llu %s\n", worst.ulps, worst.x, worst.y, (unsigned long long)judged, cases);
    int holds = judged && worst.ulps <= bound;
    judged = 0, worst = (typeof(worst)){0};
    return holds;
}

static inline void add_if_exact(double base, double exponent, double power) {
    if ((float)base == base && (float)power == power) add(base, exponent, power);
}

static inline double raised(double base, int n) {
    double power = base;
    while (--n) power *= base;
    return power;
}

// Unless |x| is a power of two, y is n / d for a positive n and a d of 1, 2, 4 or 8, and x is (odd * 2^e)^d.
static void exact_powers(double sign, int stride) {
    for (int e = -149; e < 128; e++) {
        for (int k = -149; e && k < 128; k++) {
            float exponent = (float)k / e;
            if ((double)exponent * e == k && (sign > 0 || k % e == 0)) {
                add(ldexp(sign, e), exponent, ldexp(k / e % 2 ? sign : 1, k));
            }
        }
    }
    for (int d = 1; d <= (sign > 0 ? 8 : 1); d *= 2) {
        for (int n = 1; n < 16; n += d == 1 ? 1 : 2) {
            int most = n > d ? n : d;
            for (int e = -149 / most; e < 128 / most + 1; e++) {
                double unit = ldexp(sign, e);
                for (int odd = 3; raised(odd, most) < 0x1p24; odd += most == 1 ? 2 * stride : 2) {
                    add_if_exact(raised(odd * unit, d), (double)n / d, raised(odd * unit, n));
                }
            }
        }
    }
}

// The logarithm's error counts most where it has no whole part, and the result is near an end of the range.
static void far_powers(int stride) {
    for (uint32_t bits = 0x3f000000; bits < 0x40000000; bits += stride) {
        float base = ((union { uint32_t bits; float x; }){bits}).x;
        for (int i = 0; base != 1 && i < 4; i++) {
            float exponent = (i % 2 ? 127.9 - 8 * drand48() : -128 + 8 * drand48()) / log2(base);
            add(base, exponent, pow(base, exponent));
        }
    }
}

int main(int count, char **arguments) {
    exact_powers(1, atoi(arguments[1]));
    exact_powers(-1, atoi(arguments[1]));
    int are_exact = passes("exact results", 0);
    far_powers(atoi(arguments[1]));
    return !(passes("results near the ends of the range", 2) && are_exact);
}
