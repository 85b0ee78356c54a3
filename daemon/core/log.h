/* The daemon's log: one line for each event, on standard error. */
#ifndef AKD_LOG_H
#define AKD_LOG_H

#include <stdint.h>

/* Control characters are replaced, so text from a client or a driver may be an argument. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

/* Until this is called, a line is a message for whoever started akd. From then on it has the time
 * and the process, unless the journal adds those, and a signal that ends the process is logged. */
void log_begin(void);

/* Moves standard error to the end of the file SOCKET.log, or to nowhere if that cannot be opened.
 */
void log_move_beside(const char *socket);
/* The same if the log is in such a file already, which may have been renamed or removed. */
void log_reopen_beside(const char *socket);
/* Keeps such a file short, though workers write to it too: its end moves to SOCKET.log.1. */
void log_trim(void);

/* A token bucket, for lines that a client can cause at will. It starts as zeros. */
struct log_limit {
    int64_t full_at_ns;
    uint64_t skipped; /* since the last line */
};

__attribute__((format(printf, 2, 3))) void log_limited(struct log_limit *limit, const char *format,
                                                       ...);

#endif
