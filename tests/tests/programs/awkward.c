/* Programs that a profiler could upset. Each checks itself, and prints "fine" if nothing did.
 *   awkward NAME  runs the one of that name for about half a second of CPU time */

#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), _exit(1)))

enum { PAGE = 4096, BIG = 1 << 20 };

static _Atomic int over;

__attribute__((noinline)) static void spin(int count) {
    for (volatile int left = count; left > 0; left--)
        ;
}

static int has_time(void) {
    return clock() < CLOCKS_PER_SEC / 2;
}

static pthread_t start(void *(*work)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, argument) == 0);
    return thread;
}

static char *map(size_t size, int protection) {
    char *pages = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

static void *block_in_calls(void *pipe_end) {
    static char buffer[BIG];
    int poller = epoll_create1(0);
    struct epoll_event event;
    while (!over) {
        CHECK(write(*(int *)pipe_end, buffer, BIG) == BIG);
        spin(100000);
        CHECK(epoll_wait(poller, &event, 1, 2) == 0);
    }
    return NULL;
}

/* Children exit all the time. Their SIGCHLD is ignored, unless its thread is traced. */
static void ignored(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        char buffer[PAGE];
        close(ends[1]);
        while (read(ends[0], buffer, PAGE) > 0)
            ;
        _exit(0);
    }

    pthread_t thread = start(block_in_calls, &ends[1]);
    while (has_time()) {
        pid_t child = fork();
        if (child == 0) {
            usleep(200);
            _exit(0);
        }
        spin(1000000);
        CHECK(waitpid(child, NULL, 0) == child);
    }
    over = 1;
    pthread_join(thread, NULL);
}

/* Any stop signal would discard the SIGCONT, and any other signal would stay pending too. */
static void pending(void) {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    raise(SIGCONT);
    while (has_time())
        spin(1000000);

    sigpending(&signals);
    for (int number = 1; number <= SIGRTMAX; number++)
        CHECK(sigismember(&signals, number) == (number == SIGCONT));
}

static volatile sig_atomic_t alarms;

static void on_alarm(int number) {
    alarms += number == SIGALRM;
}

/* Each timer's signal comes exactly once. */
static void timers(void) {
    signal(SIGALRM, on_alarm);
    for (int round = 1; has_time(); round++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
        for (time_t start = time(NULL); alarms < round; spin(1000))
            CHECK(time(NULL) - start < 30);
        CHECK(alarms == round);
    }
}

static void vforks(void) {
    while (has_time()) {
        int status;
        pid_t child = vfork();
        if (child == 0) {
            spin(1000000);
            execl("/bin/sh", "sh", "-c", "exit 7", (char *)NULL);
            _exit(1);
        }
        spin(10000000);
        CHECK(waitpid(child, &status, WUNTRACED) == child && status == 7 << 8);
    }
}

/* Any system call but these three kills the program. */
static void seccomp(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    while (has_time())
        spin(1000000);
}

static volatile char *guard;
static volatile sig_atomic_t faults;

static void on_fault(int number) {
    faults += number == SIGSEGV;
    mprotect((char *)guard, PAGE, PROT_READ | PROT_WRITE);
}

/* Each store faults exactly once. */
static void guards(void) {
    guard = map(PAGE, PROT_NONE);
    signal(SIGSEGV, on_fault);
    for (int round = 1; round % 1000 || has_time(); round++) {
        mprotect((char *)guard, PAGE, round % 2 ? PROT_READ : PROT_NONE);
        spin(2000);
        *guard = 1;
        CHECK(faults == round);
    }
}

static void *supply_pages(void *descriptor) {
    int faults = *(int *)descriptor;
    char *contents = memset(map(PAGE, PROT_READ | PROT_WRITE), 1, PAGE);
    struct uffd_msg message;
    while (read(faults, &message, sizeof message) > 0) {
        CHECK(message.arg.pagefault.feat.ptid == (unsigned)getpid());
        struct uffdio_copy copy = {message.arg.pagefault.address, (size_t)contents, PAGE, 0, 0};
        ioctl(faults, UFFDIO_COPY, &copy);
    }
    return NULL;
}

/* Only the program's own thread may fault a page in. Only root's handler is told of other threads. */
static void userfaults(void) {
    static int faults;
    faults = syscall(SYS_userfaultfd, geteuid() == 0 ? 0 : UFFD_USER_MODE_ONLY);
    CHECK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){UFFD_API, UFFD_FEATURE_THREAD_ID, 0}) == 0);
    volatile char *page = map(PAGE, PROT_READ | PROT_WRITE);
    struct uffdio_register range = {{(size_t)page, PAGE}, UFFDIO_REGISTER_MODE_MISSING, 0};
    CHECK(ioctl(faults, UFFDIO_REGISTER, &range) == 0);

    start(supply_pages, &faults);
    while (has_time()) {
        spin(100000);
        CHECK(*page == 1);
        madvise((char *)page, PAGE, MADV_DONTNEED);
    }
}

/* The code is `mov eax, ROUND; ret`. */
static void rewrites(void) {
    char *code = map(PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(code, "\xb8....\xc3", 6);
    for (int round = 1; round % 10000 || has_time(); round++) {
        memcpy(code + 1, &round, 4);
        CHECK(((int (*)(void))code)() == round);
        spin(50);
    }
}

static pthread_spinlock_t lock;
static long total;

static void *add_under_lock(void *count) {
    for (long *rounds = count; *rounds % 10000 || has_time(); ++*rounds) {
        pthread_spin_lock(&lock);
        total++;
        pthread_spin_unlock(&lock);
        spin(100);
    }
    return NULL;
}

static void spinlocks(void) {
    long counts[2] = {0, 0};
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    pthread_t other = start(add_under_lock, &counts[1]);
    add_under_lock(&counts[0]);
    pthread_join(other, NULL);
    CHECK(total == counts[0] + counts[1]);
}

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
    struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(ignored), CASE(pending),    CASE(timers),   CASE(vforks),   CASE(seccomp),
                 CASE(guards),  CASE(userfaults), CASE(rewrites), CASE(spinlocks)};

    for (size_t at = 0; argc > 1 && at < sizeof cases / sizeof *cases; at++) {
        if (strcmp(argv[1], cases[at].name) == 0) {
            cases[at].run();
            _exit(write(1, "fine\n", 5) != 5);
        }
    }
    return 2;
}
