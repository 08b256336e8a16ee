/* Branches with known odds. Nearly all of the time goes to `choose`, which has `next` inlined. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static volatile uint32_t rare, even, common;

static inline uint32_t next(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state >> 33) % 100;
}

__attribute__((noinline)) void choose(uint64_t *state) {
    for (int round = 0; round < 1000; round++) {
        if (next(state) < 10)
            rare++;
        if (next(state) < 50)
            even++;
        if (next(state) < 70)
            common++;
    }
}

int main(int argc, char **argv) {
    uint64_t state = 1;
    for (long left = argc > 1 ? atol(argv[1]) : 1000000000; left > 0; left--)
        choose(&state);
    printf("%u %u %u\n", rare, even, common);
    return 0;
}
