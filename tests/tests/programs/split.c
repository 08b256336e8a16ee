/* A program whose page faults have known call stacks, so that a profile of them can be checked exactly.
 *
 *   60  main > three_parts > touch
 *   20  main > one_part > by_way_of (inlined) > touch
 *    8  main > signalled > raise > the kernel's signal frame > on_signal > touch
 *    4  main > sorted > qsort > compare > touch
 *    6  main > timed > clock_gettime > the vDSO */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAGES 98
#define NOT_INLINED __attribute__((noipa))
/* Keeps the call before it from becoming a jump, which would leave no frame. */
#define RETURN_HERE() __asm__ volatile("" ::: "memory")

static char *fresh_page;
static long page_size;

NOT_INLINED void touch(int pages) {
    for (; pages > 0; pages--, fresh_page += page_size) *(volatile char *)fresh_page = 1;
}

NOT_INLINED void three_parts(void) {
    touch(60);
    RETURN_HERE();
}

static inline __attribute__((always_inline)) void by_way_of(void) {
    touch(20);
    RETURN_HERE();
}

NOT_INLINED void one_part(void) { by_way_of(); }

NOT_INLINED void on_signal(int number) {
    touch(number == SIGUSR1 ? 8 : 0);
    RETURN_HERE();
}

NOT_INLINED void signalled(void) {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    RETURN_HERE();
}

NOT_INLINED int compare(const void *a, const void *b) {
    touch(4);
    return *(const int *)a - *(const int *)b;
}

NOT_INLINED void sorted(void) {
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
    RETURN_HERE();
}

/* The coarse clock is always read in the vDSO, whatever the machine's clock source. */
NOT_INLINED void timed(int pages) {
    for (; pages > 0; pages--, fresh_page += page_size) {
        clock_gettime(CLOCK_MONOTONIC_COARSE, (struct timespec *)fresh_page);
    }
}

int main(void) {
    page_size = sysconf(_SC_PAGESIZE);
    fresh_page = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(fresh_page, PAGES * page_size, MADV_NOHUGEPAGE);

    /* The first uses of the code fault too, so they come before those that are counted. */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    touch(0);

    three_parts();
    one_part();
    signalled();
    sorted();
    timed(6);
    return 0;
}
