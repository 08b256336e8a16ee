/* A tiny JIT compiler. It makes `first` and `second` at one address, one after the other, and they touch 30 and 50
 * pages. The code is in a file in memory, which is mapped once to be written and once to be run.
 *   jit dump  describes them in jit-PID.dump, with their lines in first.js and second.js
 *   jit map   lists them in /tmp/perf-PID.map */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* again: mov byte [rdi], 1; add rdi, 4096; dec esi; jnz again; ret */
static const uint8_t CODE[] = {0xc6, 0x07, 0x01, 0x48, 0x81, 0xc7, 0, 0x10, 0, 0, 0xff, 0xce, 0x75, 0xf2, 0xc3};
static FILE *out;

static void put32(uint32_t value) { fwrite(&value, 4, 1, out); }
static void put64(uint64_t value) { fwrite(&value, 8, 1, out); }

static void start_record(uint32_t kind, uint32_t body_size) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    put32(kind);
    put32(16 + body_size);
    put64(now.tv_sec * 1000000000ull + now.tv_nsec);
}

static void start_dump(void) {
    uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, getpid()};
    fwrite(header, sizeof header, 1, out);
    fflush(out);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0);
}

static void dump(const char *name, uint64_t address, uint32_t line) {
    start_record(2, 32 + strlen(name) + sizeof ".js");
    put64(address), put64(1), put64(address), put32(line), put32(0);
    fprintf(out, "%s.js%c", name, 0);

    start_record(0, 40 + strlen(name) + 1 + sizeof CODE);
    put32(getpid()), put32(getpid()), put64(address), put64(address), put64(sizeof CODE), put64(line);
    fprintf(out, "%s%c", name, 0);
    fwrite(CODE, sizeof CODE, 1, out);
}

int main(int count, char **words) {
    int is_dump = count > 1 && !strcmp(words[1], "dump");
    char path[64];
    sprintf(path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    out = fopen(path, "w+");
    if (is_dump) start_dump();

    int memory = memfd_create("code", 0);
    if (ftruncate(memory, 4096)) return 1;
    void *writable = mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, memory, 0);
    void (*function)(void *, int) = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_POPULATE, memory, 0);
    /* This leaves a recorder the time to look at the process while it lives. */
    if (!is_dump) usleep(1500000);

    const char *names[] = {"first", "second"};
    for (int at = 0; at < 2; at++) {
        int pages = at ? 50 : 30;
        memcpy(writable, CODE, sizeof CODE);
        if (is_dump) dump(names[at], (uint64_t)function, pages);
        else fprintf(out, "%lx %zx %s\n", (uint64_t)function, sizeof CODE, names[at]);
        void *fresh = mmap(NULL, pages * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(fresh, pages * 4096, MADV_NOHUGEPAGE);
        function(fresh, pages);
    }
    return fclose(out);
}
