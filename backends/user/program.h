/* A user's job as a program for any device's compiler: device/user.h, the user's source, and then
 * what the job itself adds, which is checks of its arguments' sizes and akd's own kernels. */
#ifndef AKD_USER_PROGRAM_H
#define AKD_USER_PROGRAM_H

#include "gpu/programs.h"
#include "operations/user.h"

struct user_program {
    struct gpu_program program;
    const char *entry;           /* of a kernel */
    struct user_heading heading; /* a checked, private copy */
};

/* The program's strings last until user_programs_make_room next clears them. */
akd_status user_program_of(const struct job *job, bool on_cpu, struct user_program *program,
                           struct failure *failure);

/* Between jobs: unloads all the programs, if they have reached their limit. */
void user_programs_make_room(struct programs *programs);
/* Turns a compiler's or loader's AKD_NO_DEVICE into AKD_BAD_KERNEL: the code is at fault. */
akd_status user_blame_code(akd_status status, struct failure *failure);

#endif
