// Programs that are slow, each for one cause: `slow CAUSE`. A comment of the form `@CAUSE` marks the line
// that is to blame.

#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PLANTED __attribute__((noinline)) static
#define CHECK(holds) ((holds) ? (void)0 : (perror(#holds), _exit(1)))

enum { PAGE = 4096, THREADS = 4, CROWD = 12 };

static const double SECONDS = 1.0;
static double end;
static volatile unsigned long sink;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

PLANTED void *spin(void *unused) {
    while (now() < end)
        for (int i = 0; i < 200000; i++) sink = sink * 31 + i; // @loop @threads
    return unused;
}

PLANTED void nap(void) {
    while (now() < end)
        usleep(20000); // @sleep
}

PLANTED void hold(void) {
    for (int i = 0; i < 3000000; i++) sink = sink * 31 + i;
}

PLANTED void *contend(void *unused) {
    while (now() < end) {
        pthread_mutex_lock(&mutex); // @lock
        hold();
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

PLANTED void commit(void) {
    static char block[PAGE] = {1};
    int file = open("journal", O_WRONLY | O_CREAT | O_EXCL, 0600);
    CHECK(file >= 0 && unlink("journal") == 0);
    while (now() < end) {
        CHECK(write(file, block, sizeof block) > 0);
        CHECK(fsync(file) == 0); // @fsync
    }
}

PLANTED void drain(void) {
    int ends[2];
    char byte = 0;
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        while (now() < end && write(ends[1], &byte, 1) == 1) usleep(20000);
        _exit(0);
    }
    close(ends[1]);
    while (read(ends[0], &byte, 1) == 1) sink++; // @pipe
}

PLANTED void touch(void) {
    const size_t size = 4096 * PAGE;
    while (now() < end) {
        volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(memory != MAP_FAILED);
        madvise((void *)memory, size, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < size; at += PAGE) memory[at] = 1; // @faults
        munmap((void *)memory, size);
    }
}

PLANTED void dribble(void) {
    char byte;
    int file = open("/dev/zero", O_RDONLY);
    while (now() < end)
        for (int i = 0; i < 5000; i++) CHECK(read(file, &byte, 1) == 1); // @calls
}

PLANTED void delegate(void) {
    pid_t child = fork();
    if (child == 0) {
        spin(NULL);
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child); // @child
}

static void in_threads(int count, void *(*work)(void *)) {
    pthread_t threads[CROWD];
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static void crowd(void) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    in_threads(CROWD, spin);
}

PLANTED void *idle(void *unused) {
    pause();
    return unused;
}

// It computes and then sleeps, beside a pool of threads that do nothing. It prints the share that it slept.
static void both(void) {
    pthread_t thread;
    for (int i = 0; i < CROWD; i++) pthread_create(&thread, NULL, idle, NULL);
    double start = now();
    end = start + 0.6 * SECONDS;
    spin(NULL);
    double middle = now();
    end = middle + 1.4 * SECONDS;
    nap();
    fprintf(stderr, "slept %f\n", (now() - middle) / (now() - start));
}

int main(int count, char **words) {
    const char *cause = count > 1 ? words[1] : "";
    end = now() + SECONDS;
    if (!strcmp(cause, "loop")) spin(NULL);
    else if (!strcmp(cause, "sleep")) nap();
    else if (!strcmp(cause, "lock")) in_threads(THREADS, contend);
    else if (!strcmp(cause, "fsync")) commit();
    else if (!strcmp(cause, "pipe")) drain();
    else if (!strcmp(cause, "faults")) touch();
    else if (!strcmp(cause, "calls")) dribble();
    else if (!strcmp(cause, "threads")) crowd();
    else if (!strcmp(cause, "child")) delegate();
    else if (!strcmp(cause, "both")) both();
    else return 7;
    return 0;
}
