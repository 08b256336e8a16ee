/* A program whose counts are known.
 *   work faults N   touches N pages
 *   work threads N  says "ready" with three threads waiting, and at the end of its input has each touch N pages
 *   work spin MS    spends that much CPU time in hot_loop */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static long number;
static pthread_barrier_t go;

static void touch_pages(void) {
    size_t page = sysconf(_SC_PAGESIZE), size = number * page;
    volatile char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page) memory[at] = 1;
}

static void *wait_and_touch(void *unused) {
    pthread_barrier_wait(&go);
    touch_pages();
    return unused;
}

__attribute__((noinline)) void hot_loop(void) {
    for (volatile long round = 0; round < 1000000; round++) {}
}

int main(int count, char **words) {
    if (count != 3) return 2;
    number = atol(words[2]);
    if (!strcmp(words[1], "faults")) {
        touch_pages();
    } else if (!strcmp(words[1], "threads")) {
        pthread_t threads[3];
        pthread_barrier_init(&go, NULL, 4);
        for (int at = 0; at < 3; at++) pthread_create(&threads[at], NULL, wait_and_touch, NULL);
        puts("ready");
        fflush(stdout);
        while (getchar() != EOF) {}
        pthread_barrier_wait(&go);
        for (int at = 0; at < 3; at++) pthread_join(threads[at], NULL);
    } else {
        puts("ready");
        fflush(stdout);
        while (clock() < number * (CLOCKS_PER_SEC / 1000)) hot_loop();
    }
    return 0;
}
