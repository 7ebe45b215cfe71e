// What the printed functions stand on. Each value is an array of lanes, so that the C compiler vectorises it.
#include <stdint.h>
#include <string.h>

typedef uint32_t bool, u32;
typedef int32_t i32;
typedef uint64_t u64;
typedef int64_t i64;
typedef float f32;
typedef double f64;

#define LANES 16
#define EACH _Pragma("omp simd") for (int i = 0; i < LANES; i++)
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    // Arguments on the way in, and results on the way out.
    union {
        bool as_bool[LANES];
        u32 as_u32[LANES];
        i32 as_i32[LANES];
        u64 as_u64[LANES];
        i64 as_i64[LANES];
        f32 as_f32[LANES];
        f64 as_f64[LANES];
    } places[16];
    // All lanes go the first one's way. This says that another would have gone elsewhere, and so is wrong.
    int diverged;
} Call;

#define PASS(place, value) memcpy(&call->places[place], value, sizeof value)
#define AGREED(value) ({ \
    u32 differs = 0; \
    _Pragma("omp simd reduction(|: differs)") for (int i = 0; i < LANES; i++) differs |= value[i] != value[0]; \
    call->diverged |= differs; \
    value[0]; })
#define FOR(T, counter, start, end, step) \
    T counter[LANES]; \
    AGREED(start); AGREED(end); AGREED(step); \
    for (__int128 n = start[0]; step[0] > 0 && n < end[0] && ({ EACH counter[i] = n; 1; }); n += step[0])

#define WIDTH(T) (8 * (u32)sizeof(T))
#define UNSIGNED(T) typeof(_Generic((T)0, u64: (u64)0, i64: (u64)0, f64: (u64)0, default: (u32)0))
#define IS_SIGNED(T) ((T)-1 < 0)
#define GREATEST(T) ((T)((UNSIGNED(T))-1 >> IS_SIGNED(T)))
#define BITCAST(From, To, a) ((union { From from; To to; }){a}).to
#define FROM_BITS(T, bits) BITCAST(UNSIGNED(T), T, bits)
#define BITS(T, a) BITCAST(T, UNSIGNED(T), a)
#define CONVERT(T, a) (T)a
#define SATURATE(T, a) (a != a ? 0 : a >= GREATEST(T) ? GREATEST(T) : a <= ~GREATEST(T) ? ~GREATEST(T) : (T)a)
#define FLOAT(T, name) _Generic((T)0, f32: __builtin_##name##f, f64: __builtin_##name)

// One macro for each operation that the library may use. The compiler refuses any other.
#define Neg(T, a) -a
#define Add(T, a, b) a + b
#define Sub(T, a, b) a - b
#define Mul(T, a, b) a * b
#define Eq(T, a, b) a == b
#define Ne(T, a, b) a != b
#define Lt(T, a, b) a < b
#define Le(T, a, b) a <= b
#define Gt(T, a, b) a > b
#define Ge(T, a, b) a >= b
#define And(T, a, b) a & b
#define Or(T, a, b) a | b
#define Xor(T, a, b) a ^ b
#define LazyAnd And
#define LazyOr Or
#define BoolNot(T, a) !a
#define Select(T, c, a, b) ({ T yes = a, no = b; c ? yes : no; })

#define IntegerNot(T, a) ~a
#define IntegerDiv(T, a, b) (b == 0 ? a : IS_SIGNED(T) && b == -1 ? -a : a / b)
#define IntegerRem(T, a, b) (b == 0 || IS_SIGNED(T) && b == -1 ? 0 : a % b)
#define IntegerMin(T, a, b) (a < b ? a : b)
#define IntegerMax(T, a, b) (a > b ? a : b)
#define IntegerClamp(T, a, low, high) IntegerMin(T, IntegerMax(T, a, low), high)
#define IntegerAbs(T, a) (a < 0 ? -a : a)
#define AbsDiff(T, a, b) (a > b ? a - b : b - a)
#define SatAdd(T, a, b) IntegerClamp(T, (__int128)a + b, ~GREATEST(T), GREATEST(T))
#define SatSub(T, a, b) IntegerClamp(T, (__int128)a - b, ~GREATEST(T), GREATEST(T))
#define Shl(T, a, n) (UNSIGNED(T))a << (n) % WIDTH(T)
#define Shr(T, a, n) a >> (n) % WIDTH(T)
#define Rotl(T, a, n) Shl(T, a, n) | Shr(T, (UNSIGNED(T))a, -(n))
#define Rotr(T, a, n) Rotl(T, a, -(n))
#define MulHi(T, a, b) (WIDTH(T) == 32 ? (u64)a * b >> 32 : (u64)((unsigned __int128)a * b >> 64))
#define Clz(T, a) (a == 0 ? WIDTH(T) : WIDTH(T) == 32 ? __builtin_clz(a) : __builtin_clzll(a))
#define Ctz(T, a) (a == 0 ? WIDTH(T) : __builtin_ctzll(a))

#define Div(T, a, b) a / b
#define Fma(T, a, b, c) FLOAT(T, fma)(a, b, c)
#define Sqrt(T, a) FLOAT(T, sqrt)(a)
#define Abs(T, a) FLOAT(T, fabs)(a)
#define Copysign(T, a, b) FLOAT(T, copysign)(a, b)
#define Floor(T, a) FLOAT(T, floor)(a)
#define Ceil(T, a) FLOAT(T, ceil)(a)
#define Trunc(T, a) FLOAT(T, trunc)(a)
#define Round(T, a) FLOAT(T, nearbyint)(a)
#define Sign(T, a) (a > 0 ? 1 : a < 0 ? -1 : a)
#define IsNan(T, a) a != a
#define IsInf(T, a) Abs(T, a) == __builtin_inf()
#define IsFinite(T, a) Abs(T, a) < __builtin_inf()
#define Min(T, a, b) ({ T p = a, q = b; p == q ? FROM_BITS(T, BITS(T, p) | BITS(T, q)) : p < q | q != q ? p : q; })
#define Max(T, a, b) -Min(T, -(a), -(b))
#define Clamp(T, a, low, high) ({ T raised = Max(T, a, low); Min(T, raised, high); })

INLINE void run(Call *call);

static int run_lanes(const REAL *x, const REAL *y, REAL *out) {
    Call call;
    call.diverged = 0;
    memcpy(&call.places[0], x, sizeof(REAL[LANES]));
    memcpy(&call.places[1], y, sizeof(REAL[LANES]));
    run(&call);
    memcpy(out, &call.places[0], sizeof(REAL[LANES]));
    return !call.diverged;
}

// The shared library's entry: out[i] = f(x[i], y[i]). With one argument, y may be null.
void evaluate(const REAL *x, const REAL *y, REAL *out, size_t count) {
    y = y ? y : x;
    for (size_t start = 0; start < count; start += LANES) {
        if (count - start >= LANES && run_lanes(x + start, y + start, out + start)) continue;
        for (size_t at = start; at < count && at < start + LANES; at++) {
            REAL xs[LANES], ys[LANES], results[LANES];
            EACH xs[i] = x[at], ys[i] = y[at];
            run_lanes(xs, ys, results);
            out[at] = results[0];
        }
    }
}
