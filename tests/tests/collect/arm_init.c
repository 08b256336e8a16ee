/* The first process of the emulated Arm machine. It runs each line of /commands, between marks, and powers off.
 * With an argument it is instead a loop of 180 million instructions. */
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **unused) {
    (void)unused;
    if (count > 1) {
        long rounds = 90000000;
        __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(rounds) : : "cc");
        return 0;
    }
    mkdir("/proc", 0755);
    mkdir("/sys", 0755);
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
