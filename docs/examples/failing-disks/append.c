/* Appends COUNT records of SIZE bytes to the file "log", syncs each one, and promises its number.
 *
 *   append careful COUNT SIZE        writes the rest after a short write, and gives up at an error: correct
 *   append retry-fsync COUNT SIZE    calls fsync again if it fails, and trusts the second
 *   append ignore-short COUNT SIZE   takes any write that does not fail to be whole
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USAGE "usage: append careful|retry-fsync|ignore-short COUNT SIZE"

enum {
    LEAST_SIZE = 16,
    MOST_SIZE = 1 << 20,
};

static void write_record(int fd, const char *record, size_t size, bool ignores_short)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(fd, record + done, size - done);
        if (count < 0)
            err(1, "write");
        done += ignores_short ? size : (size_t)count;
    }
}

static void sync_record(int fd, bool retries)
{
    if (fsync(fd) == 0)
        return;
    if (!retries || fsync(fd) != 0)
        err(1, "fsync");
}

int main(int argc, char **argv)
{
    static char record[MOST_SIZE + 1];
    if (argc != 4)
        errx(2, USAGE);
    const bool retries = strcmp(argv[1], "retry-fsync") == 0;
    const bool ignores_short = strcmp(argv[1], "ignore-short") == 0;
    const long count = strtol(argv[2], NULL, 10);
    const long size = strtol(argv[3], NULL, 10);
    if ((!retries && !ignores_short && strcmp(argv[1], "careful") != 0) || size < LEAST_SIZE ||
        size > MOST_SIZE)
        errx(2, USAGE);
    const int fd = open("log", O_WRONLY | O_APPEND);
    if (fd < 0)
        err(1, "log");
    for (long number = 1; number <= count; number++) {
        snprintf(record, sizeof record, "%0*ld\n", (int)size - 1, number);
        write_record(fd, record, size, ignores_short);
        sync_record(fd, retries);
        printf("%ld\n", number);
    }
    return 0;
}
