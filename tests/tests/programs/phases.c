/* Spends its time in two functions, and touches as many pages as it is told.
 * Arguments: the millions of steps of `parse`, those of `eval`, and the pages. */

#include <stdlib.h>
#include <sys/mman.h>

#ifndef FACTOR
#define FACTOR 1
#endif

enum { PAGE = 4096, MILLION = 1000000 };

static volatile unsigned long sink;

__attribute__((noinline)) void parse(long steps) {
    for (long step = 0; step < steps * FACTOR; step++) sink = sink * 31 + 7; /* the old parser */
}

__attribute__((noinline)) void eval(long steps) {
    for (long step = 0; step < steps; step++) sink = sink * 33 + 5;
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    parse(atol(arguments[1]) * MILLION);
    eval(atol(arguments[2]) * MILLION);

    long size = atol(arguments[3]) * PAGE;
    char *pages = mmap(NULL, size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return 1;
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (long at = 0; at < size; at += PAGE) pages[at] = 1;
    return 0;
}
