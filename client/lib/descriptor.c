#include "descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* All eventfds, timerfds and epoll sets share one inode. So libakd also marks each of its files
 * with the signal that O_ASYNC would send, which it never sets. */
#define MARK SIGSTKFLT

/* The mark cannot tell one of libakd's files from another. So each low number counts its owners. */
enum {
    COUNTED_NUMBERS = 1 << 16
};

static _Atomic uint32_t serials[COUNTED_NUMBERS];

struct descriptor descriptor_adopt(int number) {
    if (number < 0)
        return NO_DESCRIPTOR;
    struct stat file = {0};
    fstat(number, &file);
    fcntl(number, F_SETSIG, MARK);
    return (struct descriptor){.number = number,
                               .mark = fcntl(number, F_GETSIG),
                               .serial = number < COUNTED_NUMBERS ? ++serials[number] : 0,
                               .device = file.st_dev,
                               .inode = file.st_ino};
}

/* If a system call of the check fails, or failed when the descriptor was adopted, that part of the
 * check is skipped. */
bool descriptor_is_own(const struct descriptor *descriptor) {
    int number = descriptor->number;
    if (number < 0 || (number < COUNTED_NUMBERS && serials[number] != descriptor->serial))
        return false;
    int mark = fcntl(number, F_GETSIG);
    if (mark < 0 ? errno == EBADF : descriptor->mark >= 0 && mark != descriptor->mark)
        return false;
    struct stat file;
    return !descriptor->inode || fstat(number, &file) != 0 ||
           (file.st_ino == descriptor->inode && file.st_dev == descriptor->device);
}

void descriptor_close(struct descriptor *descriptor) {
    if (descriptor_is_own(descriptor))
        close(descriptor->number);
    *descriptor = NO_DESCRIPTOR;
}
