// Reads the first operands and then the second ones, and writes the results.
#include <stdio.h>

void evaluate(const REAL *x, const REAL *y, REAL *out, size_t count);

int main(void) {
    static REAL x[SAMPLES], y[SAMPLES], out[SAMPLES];
    if (!fread(x, sizeof x, 1, stdin) || !fread(y, sizeof y, 1, stdin)) return 1;
    evaluate(x, y, out, SAMPLES);
    return !fwrite(out, sizeof out, 1, stdout);
}
