/* Does for a while all that a tracer can disturb, and exits with 42 if none of it was. */

#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), _exit(1)))

enum { BIG = 1 << 20 };

static volatile sig_atomic_t signals, traps;
static _Atomic int over;
static int ends[2];

__attribute__((noinline)) static void spin(int count) {
    for (volatile int left = count; left > 0; left--)
        ;
}

static void on_signal(int number) {
    *(number == SIGTRAP ? &traps : &signals) += 1;
}

static sigset_t block_all(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    return all;
}

/* Its calls block, or take long in the kernel, and nothing may cut them short. */
static void *caller(void *unused) {
    static char buffer[BIG];
    sigset_t mask = block_all();
    int zero = open("/dev/zero", O_RDONLY), poller = epoll_create1(0);
    struct epoll_event event;
    while (!over) {
        CHECK(read(zero, buffer, BIG) == BIG || getenv("SHORT_IS_FINE"));
        CHECK(write(ends[1], buffer, BIG) == BIG || getenv("SHORT_IS_FINE"));
        spin(200000);
        CHECK(epoll_wait(poller, &event, 1, 1) == 0);
        pthread_sigmask(SIG_BLOCK, NULL, &mask);
        CHECK(sigismember(&mask, SIGTRAP));
    }
    return unused;
}

static void *drain(void *unused) {
    static char buffer[4096];
    block_all();
    while (read(ends[0], buffer, sizeof buffer) > 0)
        ;
    return unused;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        spin(3000000);
        return 7;
    }
    signal(SIGRTMIN, on_signal);
    signal(SIGTRAP, on_signal);
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, caller, NULL);
    pthread_create(&threads[1], NULL, drain, NULL);
    int rounds = 0, status;
    for (time_t end = time(NULL) + 3; time(NULL) < end; rounds++) {
        pid_t parent = getpid(), child = fork();
        if (child == 0) {
            for (int sent = 0; sent < 50; sent++) {
                spin(20000);
                kill(parent, SIGRTMIN);
            }
            execl(argv[0], argv[0], "child", (char *)NULL);
            _exit(1);
        }
        spin(1000000);
        kill(child, SIGSTOP);
        spin(200000);
        kill(child, SIGCONT);
        raise(SIGTRAP);
        CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 7);
    }
    over = 1;
    pthread_join(threads[0], NULL);
    CHECK(signals == 50 * rounds && traps == rounds);
    return 42;
}
