/* The daemon's log: one line for each event, on standard error. */
#ifndef AKD_LOG_H
#define AKD_LOG_H

/* Control characters are replaced, so text from a client or a driver may be an argument. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

#endif
