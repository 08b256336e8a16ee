/* One hot function, whose source is in this file and in a header. */

#include <stdlib.h>

#include "two_files.h"

static volatile unsigned long sink;

int main(int argc, char **argv) {
    for (long left = argc > 1 ? 4000 * atol(argv[1]) : 0; left > 0; left--)
        sink = mix(sink);
    return 0;
}
