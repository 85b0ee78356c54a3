/* Resident arrays. The client alone knows whether the host's copy or the device's is the newer, so
 * it tells the daemon with each job, and fetches before anything else reads the host's. */
#ifndef AKD_RESIDENCE_H
#define AKD_RESIDENCE_H

#include "call.h"

/* Copies a name as a residence has it: "cuda:0" for "CUDA", and "" for the host. A GPU must exist.
 */
akd_status residence_check_device(akd_client *client, const char *name,
                                  char device[DEVICE_NAME_SIZE], struct failure *failure);

/* As akd_fetch. */
akd_status residence_fetch(akd_client *client, const void *memory, struct failure *failure);

/* For a call on `auto`: names the device where an operand is resident, if there is one. */
void residence_pick_device(akd_client *client, struct call *call);
/* Marks the operands that are resident on the call's device, and makes the host's copies of the
 * others fit for use. Refuses a read-only output. */
akd_status residence_prepare(akd_client *client, struct call *call, struct failure *failure);

#endif
