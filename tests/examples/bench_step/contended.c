/* Two threads that flip random entries of one table, and branch on what they find there.
 *   contended ENTRIES LOG
 * Each round spells out its own number as calls of `zero` and `one`, and then calls `found_set` or `found_clear`. So a
 * path tells which rounds it predicts, and LOG, which has a byte for each round, tells what really happened. */

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { BITS = 23, ROUNDS = 1 << BITS };

#define MARK(name) __attribute__((noipa)) void name(void) { __asm__ volatile(""); }
MARK(zero) MARK(one) MARK(found_clear) MARK(found_set)

static _Atomic char *table;
static size_t entries;
static char outcomes[ROUNDS];

static void *work(void *first) {
    uint64_t state = (uintptr_t)first;
    for (uintptr_t round = (uintptr_t)first; round < ROUNDS; round += 2) {
        for (int bit = BITS - 1; bit >= 0; bit--)
            (round >> bit & 1 ? one : zero)();
        state = state * 6364136223846793005u + 1442695040888963407u;
        outcomes[round] = atomic_fetch_xor(&table[(state >> 33) % entries], 1);
        (outcomes[round] ? found_set : found_clear)();
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    entries = atol(argv[1]);
    table = calloc(entries, 1);

    pthread_t other;
    pthread_create(&other, NULL, work, (void *)1);
    work((void *)0);
    pthread_join(other, NULL);

    printf("%p %p %p %p\n", zero, one, found_clear, found_set);
    FILE *log = fopen(argv[2], "w");
    return !log || fwrite(outcomes, ROUNDS, 1, log) != 1 || fclose(log);
}
