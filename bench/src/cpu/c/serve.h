// A contender's side of the exchange that ../contender.rs describes. The file that includes this defines the three
// functions below.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum Role { READ, UNUSED, OVERWRITTEN, ZEROED, UPDATED };
enum { MOST_BUFFERS = 8 };

static const char *name, *source;
static size_t *geometry;
static uint32_t *scalars, *roles;
static void *buffers[MOST_BUFFERS];
static size_t scalar_count, buffer_count, bytes[MOST_BUFFERS];

// Gets a device; compiles, and takes the data; runs once and waits.
static void acquire(void), prepare(void), run(void);

static void *receive(size_t *size) {
    size_t ignored;
    if (!size) size = &ignored;
    if (fread(size, sizeof *size, 1, stdin) != 1) exit(0);
    char *data = aligned_alloc(4096, (*size / 4096 + 1) * 4096);
    // Our backend asks for the same, from this size on.
    if (data && *size >= 4 << 20) madvise(data, *size, MADV_HUGEPAGE);
    if (!data || fread(data, 1, *size, stdin) != *size) exit(1);
    data[*size] = 0;
    return data;
}

static void send(const void *data, size_t size) {
    fwrite(&size, sizeof size, 1, stdout);
    fwrite(data, 1, size, stdout);
    fflush(stdout);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

int main(void) {
    name = receive(NULL), source = receive(NULL), geometry = receive(NULL);
    scalars = receive(&scalar_count), roles = receive(&buffer_count);
    scalar_count /= 4, buffer_count /= 4;
    if (buffer_count > MOST_BUFFERS) return 1;
    void *initial[MOST_BUFFERS];
    for (size_t i = 0; i < buffer_count; i++) {
        buffers[i] = receive(&bytes[i]);
        initial[i] = roles[i] == UPDATED ? memcpy(malloc(bytes[i]), buffers[i], bytes[i]) : NULL;
    }

    acquire();
    double start = now();
    prepare(), run();
    double first = now() - start;
    send(&first, sizeof first);
    for (size_t i = 0; i < buffer_count; i++) send(buffers[i], roles[i] >= OVERWRITTEN ? bytes[i] : 0);

    for (;;) {
        double *span = receive(NULL), end = now() + *span, least = 1e300;
        do {
            for (size_t i = 0; i < buffer_count; i++)
                if (initial[i]) memcpy(buffers[i], initial[i], bytes[i]);
            start = now();
            run();
            double time = now() - start;
            if (time < least) least = time;
        } while (now() < end);
        send(&least, sizeof least);
        free(span);
    }
}
