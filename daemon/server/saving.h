/* As akd stops, it fetches what only a GPU has of each resident array, and tells the client. */
#ifndef AKD_SAVING_H
#define AKD_SAVING_H

#include "server/connection.h"

/* For a connection whose jobs have ended. connection->saves counts the fetches under way, and each
 * calls connection_close_if_done as it ends. */
void saving_start(struct connection *connection);

#endif
