/* A descriptor that libakd keeps between calls.
 *
 * A program may close any descriptor, as a daemon does with close_range(), and its next file then
 * gets the same number. So libakd asks whether the number is still its own before each use. */
#ifndef AKD_DESCRIPTOR_H
#define AKD_DESCRIPTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct descriptor {
    int number; /* -1 for none */
    int mark;
    uint32_t serial;
    dev_t device;
    ino_t inode;
};

#define NO_DESCRIPTOR ((struct descriptor){.number = -1})

/* Takes -1, and then leaves errno alone. */
struct descriptor descriptor_adopt(int number);
/* False for none. */
bool descriptor_is_own(const struct descriptor *descriptor);
/* Leaves NO_DESCRIPTOR, and closes the number only if it is still libakd's. */
void descriptor_close(struct descriptor *descriptor);

#endif
