/* sql FILE COUNT  runs a file of SQL that many times, on a database in memory. */

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    static char text[1 << 16];
    sqlite3 *database;
    FILE *file = argc > 2 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file) || sqlite3_open(":memory:", &database))
        return 2;

    for (int left = atoi(argv[2]); left > 0; left--) {
        if (sqlite3_exec(database, text, NULL, NULL, NULL))
            return 1;
    }
    return 0;
}
