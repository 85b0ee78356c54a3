/* Passing the named arrays from one daemon to its successor. The old daemon does so as an ordinary
 * client, with a `put` for each name that the successor does not have yet. */
#ifndef AKD_HANDOVER_H
#define AKD_HANDOVER_H

#include "server/server.h"

/* Gives up the server's own socket, sends the arrays, and stops the server. After a failure the
 * server has them all still. It takes `socket`, whose other end must be a daemon of this user's.
 * The loop is blocked meanwhile, so that no name changes. */
akd_status handover_give(struct server *server, int socket, struct failure *failure);

/* Before the server listens, so that no client finds a name missing: asks the daemon at its address
 * to hand over, and runs the loop until that has ended or has had long enough. */
void handover_take(struct server *server);

#endif
