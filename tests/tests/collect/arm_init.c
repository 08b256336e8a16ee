/* The first process of the emulated Arm machine. It runs each line of /commands, between marks, and powers off.
 *   init loop    is instead a loop of 180 million instructions
 *   init unplug  runs that loop on CPU 1, takes that CPU offline for three seconds, and runs it there again
 *   init exclusive  counts with ldxr and stxr, which single-stepping would never get past */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void loop(void) {
    long rounds = 90000000;
    __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(rounds) : : "cc");
}

static void exclusive(void) {
    long counter = 0, seen, failed;
    do
        __asm__ volatile("1: ldxr %0, %2\n add %0, %0, 1\n stxr %w1, %0, %2\n cbnz %w1, 1b"
                         : "=&r"(seen), "=&r"(failed), "+Q"(counter));
    while (seen < 20000000);
}

static void move_to(int cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    sched_setaffinity(0, sizeof set, &set);
}

static void set_online(const char *state) {
    FILE *online = fopen("/sys/devices/system/cpu/cpu1/online", "w");
    fputs(state, online);
    fclose(online);
}

static void unplug(void) {
    move_to(1);
    loop();
    move_to(0);
    set_online("0");
    sleep(3);
    set_online("1");
    sleep(1);
    move_to(1);
    loop();
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "exclusive") == 0) {
        exclusive();
        return 0;
    }
    if (count > 1) {
        strcmp(arguments[1], "unplug") ? loop() : unplug();
        return 0;
    }
    /* The emulator has one clock for both CPUs, which is exact only while the second one is idle. */
    move_to(0);
    mkdir("/proc", 0755);
    mkdir("/sys", 0755);
    mkdir("/tmp", 0755);
    mount("proc", "/proc", "proc", 0, NULL);
    mount("sysfs", "/sys", "sysfs", 0, NULL);
    FILE *commands = fopen("/commands", "r");
    char line[1024];
    while (fgets(line, sizeof line, commands)) {
        char *words[32], *environment[] = {"PMUSCOPE_CATALOG=/pmuscope.catalog", NULL};
        int at = 0;
        for (words[0] = strtok(line, " \n"); words[at]; words[++at] = strtok(NULL, " \n")) {}
        puts("@begin");
        fflush(stdout);
        if (fork() == 0) _exit(execve(words[0], words, environment));
        wait(NULL);
        puts("@end");
    }
    fflush(stdout);
    return reboot(RB_POWER_OFF);
}
