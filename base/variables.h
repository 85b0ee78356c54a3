/* The environment variables that decide which cards a process has, and where their libraries are.
 * One daemon serves processes that differ in them, so a client sends its own when it connects. A
 * variable is written "NAME=value". */
#ifndef AKD_VARIABLES_H
#define AKD_VARIABLES_H

#include <stdbool.h>
#include <string.h>

#include "failure.h"

enum {
    /* What a request has room for. */
    VARIABLES_MAX_BYTES = 3584
};

/* Each ends in a NUL, as in /proc/PID/environ. */
struct variable_list {
    size_t bytes;
    char text[VARIABLES_MAX_BYTES];
};

#define FOR_EACH_VARIABLE(each, variables)                                                        \
    for (const char *(each) = (variables)->text; (each) < (variables)->text + (variables)->bytes; \
         (each) += strlen(each) + 1)

/* Any variable of this process, or NULL if it is unset or empty. */
const char *setting(const char *name);

bool variable_is(const char *variable, const char *name);
/* CUDA_VISIBLE_DEVICES and its like. */
bool variable_picks_cards(const char *variable);
bool variables_pick_cards(const struct variable_list *variables);

/* This process's. Those that find libraries are taken only `with_libraries`, and if they fit. */
akd_status variables_of_process(bool with_libraries, struct variable_list *variables,
                                struct failure *failure);
/* The same from a client's bytes, of which all else is left out. */
akd_status variables_parse(const char *text, size_t bytes, bool with_libraries,
                           struct variable_list *variables, struct failure *failure);

#endif
