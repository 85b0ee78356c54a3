/* From a member back to the struct that holds it. */
#ifndef AKD_CONTAINER_H
#define AKD_CONTAINER_H

#include <stddef.h>

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#endif
